package io.millrace.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.model.Model;
import io.millrace.model.Quantization;
import io.millrace.testkit.BackendContract;
import io.millrace.testkit.TinyModels;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The contract with weights and KV in FP8. {@link PerplexityTest} bounds the error closely. */
class Fp8BackendTest extends BackendContract {
  private record Quantizing(Backend cuda, Quantization wanted) implements Backend {
    @Override
    public String name() {
      return cuda.name();
    }

    @Override
    public Optional<String> obstacle() {
      return cuda.obstacle();
    }

    @Override
    public int devices() {
      return cuda.devices();
    }

    @Override
    public LoadedModel load(Model model, int device) {
      return cuda.load(model.with(wanted), device);
    }
  }

  @BeforeEach
  void requireFp8() {
    Workbench.requireFp8();
  }

  @Override
  protected Backend backend() {
    return new Quantizing(new CudaBackend(), new Quantization(true, true));
  }

  @Override
  protected double tolerance() {
    return 0.3;
  }

  @Test
  void pagesOfDifferentRoundingsAreToldApart() {
    KvLayout plain = layout(Quantization.NONE);
    assertThat(layout(new Quantization(true, false))).isNotEqualTo(plain);
    assertThat(layout(new Quantization(false, true)).pageBytes()).isEqualTo(plain.pageBytes() / 2);
  }

  private static KvLayout layout(Quantization wanted) {
    try (LoadedModel model = new CudaBackend().load(TinyModels.load("llama").with(wanted), 0)) {
      return model.kvLayout();
    }
  }
}
