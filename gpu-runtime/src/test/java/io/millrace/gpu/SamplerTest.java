package io.millrace.gpu;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Sampling;
import io.millrace.engine.backend.Slice;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Logits that no model gives on request. The contract covers the ordinary ones. */
class SamplerTest {
  private static final Shape SHAPE = new Shape(1, 64, 1, 1, 64, 64, 128_255);
  private static final int SEEDS = 64;

  @Test
  void greedyTakesTheLowestIdAmongEquals() {
    float[] logits = logits(-5);
    logits[70_000] = -0f;
    logits[70_001] = logits[128_254] = 0;
    assertThat(draw(logits, 0, 0, 1)).containsOnly(70_000);
  }

  @Test
  void bothFiltersKeepLogitsEqualToAKeptOne() {
    float[] logits = logits(-1);
    logits[3] = logits[99_999] = logits[128_254] = -0.999999f;
    assertThat(draw(logits, 1, 1, 1)).containsOnly(3, 99_999, 128_254);
    assertThat(draw(logits, 1, 0, 1e-7f)).containsOnly(3, 99_999, 128_254);
  }

  @Test
  void topPCountsOnlyWhatTopKKept() {
    float[] logits = logits(0);
    logits[10] = 0.3f;
    logits[20] = 0.2f;
    logits[30] = 0.1f;
    assertThat(draw(logits, 1, 3, 0.6f)).containsOnly(10, 20);
  }

  @Test
  void logitsThatAreNotNumbersStillGiveATokenOfTheVocabulary() {
    assertThat(Arrays.stream(draw(logits(Float.NaN), 1, 5, 0.5f)))
        .allMatch(token -> token >= 0 && token < SHAPE.vocabulary());
  }

  /** The padding after the vocabulary would win if it were read. */
  private static float[] logits(float value) {
    float[] logits = new float[SHAPE.logitsWidth()];
    Arrays.fill(logits, 100);
    Arrays.fill(logits, 0, SHAPE.vocabulary(), value);
    return logits;
  }

  private static int[] draw(float[] logits, float temperature, int topK, float topP) {
    try (Workbench bench = new Workbench(SHAPE, new Limits(SEEDS, SEEDS, 1))) {
      List<Slice> step = new ArrayList<>();
      for (int seed = 0; seed < SEEDS; seed++) {
        step.add(new Slice(new int[1], 0, new int[1], new Sampling(temperature, topK, topP, seed)));
        bench.write(
            bench.workspace.logits + 4L * seed * logits.length, MemorySegment.ofArray(logits));
      }
      new Sampler(bench.stream, new Kernels(bench.resources, SHAPE), SHAPE, bench.workspace)
          .launch(bench.describe(step));
      long[] choices = bench.read(bench.workspace.choices, 8L * SEEDS).toArray(JAVA_LONG);
      return Arrays.stream(choices).mapToInt(choice -> ~(int) choice).toArray();
    }
  }
}
