package io.millrace.model;

/**
 * All that a back end needs to run a model.
 *
 * @param fingerprint equal wherever the same model is loaded, whatever folder it is in
 */
public record Model(String fingerprint, Graph graph, Weights weights, Quantization quantization) {
  private static final String FP8_WEIGHTS = "-fp8";

  public Model(String fingerprint, Graph graph, Weights weights) {
    this(fingerprint, graph, weights, Quantization.NONE);
  }

  /** Rounded weights compute other KV, so they get another fingerprint. */
  public Model with(Quantization wanted) {
    String plain = fingerprint.replace(FP8_WEIGHTS, "");
    return new Model(wanted.fp8Weights() ? plain + FP8_WEIGHTS : plain, graph, weights, wanted);
  }
}
