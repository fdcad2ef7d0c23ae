package io.millrace.model;

/** Where a back end gets a graph's weights. */
public sealed interface Weights {
  /** Real weights, in their stored precision. */
  non-sealed interface Stored extends Weights {
    /** Mapped from disk where the stored order allows it, and otherwise a rearranged copy. */
    Tensor read(Weight weight);
  }

  /**
   * Weights that the back end makes up in bf16, to measure speed from a {@code config.json} alone.
   * Norm scales are near 1, and the rest have a standard deviation of 0.02.
   */
  record Random(long seed) implements Weights {}
}
