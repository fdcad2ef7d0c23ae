package io.millrace.testkit;

import static org.junit.jupiter.api.Assumptions.abort;

import io.millrace.engine.backend.Backend;
import org.junit.jupiter.api.BeforeEach;

/** The back end that a suite tests, and how close to the oracle it must come. */
public abstract class Contract {
  protected abstract Backend backend();

  /** The relative L2 error allowed in one token's logits. This suits float32; bf16 needs 3e-2. */
  protected double tolerance() {
    return 1e-4;
  }

  /**
   * The same for FP8 checkpoints, where a back end may round activations. The oracle has their
   * weights, but rounds none.
   */
  protected double fp8Tolerance() {
    return tolerance();
  }

  @BeforeEach
  protected void requireDevice() {
    backend().obstacle().ifPresent(obstacle -> abort(obstacle));
  }

  final double tolerance(String name) {
    return name.startsWith("fp8") ? fp8Tolerance() : tolerance();
  }

  /** With scales for blocks, which the models with experts have, short steps are never rounded. */
  final double tolerance(String name, int stepTokens) {
    return stepTokens <= 16 && TinyModels.withExperts().contains(name)
        ? tolerance()
        : tolerance(name);
  }
}
