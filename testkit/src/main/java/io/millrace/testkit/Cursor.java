package io.millrace.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Sampling;
import io.millrace.engine.backend.Slice;
import io.millrace.testkit.TinyModels.Reference;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Feeds a reference sequence to a runner, slice by slice. */
final class Cursor {
  private final Reference reference;
  private final int[] pages;
  private int position;

  Cursor(Reference reference, int[] pages, int position) {
    this.reference = reference;
    this.pages = pages;
    this.position = position;
  }

  int[] pages() {
    return pages;
  }

  int remaining() {
    return reference.tokens().length - position;
  }

  /** The next {@code count} tokens, or as many as are left. */
  Slice next(int count, @Nullable Sampling sampling) {
    int start = position;
    position += Math.min(count, remaining());
    return new Slice(
        Arrays.copyOfRange(reference.tokens(), start, position), start, pages, sampling);
  }

  /** Compares with the oracle's logits after the last token given out. */
  void assertLogits(float[] actual, double tolerance) {
    assertLogits(actual, position, tolerance);
  }

  void assertLogits(float[] actual, int after, double tolerance) {
    assertThat(relativeError(actual, reference.logits()[after - 1]))
        .as("relative error of the logits after %d of %d tokens", after, position + remaining())
        .isBetween(0.0, tolerance);
  }

  static double relativeError(float[] actual, float[] expected) {
    assertThat(actual).hasSameSizeAs(expected);
    double error = 0;
    double size = 0;
    for (int i = 0; i < expected.length; i++) {
      error += Math.pow(actual[i] - expected[i], 2);
      size += Math.pow(expected[i], 2);
    }
    return Math.sqrt(error / size);
  }
}
