package io.millrace.model;

import org.jspecify.annotations.Nullable;

/** One step of a model's forward pass over a batch of token rows. */
public sealed interface Op {
  Value out();

  /** Looks up each row's token id in {@code table}. */
  record Embed(Weight table, Value out) implements Op {}

  /** Adds the row of {@code table} at each token's position. */
  record AddPositions(Value in, Weight table, Value out) implements Op {}

  /** Normalizes each run of {@code scale.columns()} numbers: a whole row, or each head of it. */
  record RmsNorm(Value in, Weight scale, float epsilon, Value out) implements Op {}

  record LayerNorm(Value in, Weight scale, Weight bias, float epsilon, Value out) implements Op {}

  /** {@code out = in × weightᵀ + bias}. */
  record Linear(Value in, Weight weight, @Nullable Weight bias, Value out) implements Op {}

  /**
   * Rotates each head by its token's position. Number {@code i} of a head pairs with number {@code
   * i + frequencies.length} and turns by the float32 product {@code position × frequencies[i]}.
   */
  record Rope(Value in, float[] frequencies, Value out) implements Op {}

  /** Stores keys and values in the KV pages of {@code layer}, then attends causally over them. */
  record Attention(Value query, Value key, Value value, int layer, float scale, Value out)
      implements Op {}

  record Activate(Value in, Activation function, Value out) implements Op {}

  record Multiply(Value left, Value right, Value out) implements Op {}

  record Add(Value left, Value right, Value out) implements Op {}

  /** Keeps only the rows that a token is sampled from. Later ops see only those rows. */
  record KeepSampledRows(Value in, Value out) implements Op {}

  enum Activation {
    SILU,
    GELU_TANH
  }
}
