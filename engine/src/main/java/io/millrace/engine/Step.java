package io.millrace.engine;

import io.millrace.engine.backend.Slice;
import java.util.ArrayList;
import java.util.List;

/** The slices of one forward pass, and the sequences they belong to. */
final class Step {
  final List<Sequence> sequences = new ArrayList<>();
  final List<Slice> slices = new ArrayList<>();

  /** Sequences given pages that the step before this one may still write. */
  final List<Sequence> reserved = new ArrayList<>();

  private int tokens;
  private int samples;

  boolean isEmpty() {
    return slices.isEmpty() && reserved.isEmpty();
  }

  int tokens() {
    return tokens;
  }

  void add(Sequence sequence, int count, EngineStats stats) {
    Slice slice = sequence.advance(count, samples, stats);
    sequences.add(sequence);
    slices.add(slice);
    tokens += count;
    if (slice.sampling() != null) {
      samples++;
    }
  }
}
