package io.millrace.model;

/**
 * What a back end is asked to keep in FP8. One that cannot do so refuses the model.
 *
 * @param fp8Weights round the layers' matrices at load; a checkpoint that is in FP8 already stays
 *     as it is
 */
public record Quantization(boolean fp8Weights, boolean fp8Kv) {
  public static final Quantization NONE = new Quantization(false, false);
}
