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

  /** Whether the checkpoint has weights in FP8. */
  public boolean storesFp8() {
    return weights instanceof Weights.Stored stored
        && graph.weights().stream().anyMatch(weight -> stored.fp8(weight).isPresent());
  }

  /** Rounded weights compute other KV, so they get another fingerprint. */
  public Model with(Quantization wanted) {
    boolean rounded = wanted.fp8Weights() && !storesFp8();
    String plain = fingerprint.replace(FP8_WEIGHTS, "");
    return new Model(rounded ? plain + FP8_WEIGHTS : plain, graph, weights, wanted);
  }
}
