package io.millrace.cpu;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.DeviceException;
import io.millrace.model.Quantization;
import io.millrace.testkit.BackendContract;
import io.millrace.testkit.TinyModels;
import java.util.List;
import org.junit.jupiter.api.Test;

class CpuBackendTest extends BackendContract {
  @Override
  protected Backend backend() {
    return Backend.named("cpu");
  }

  @Test
  void aRequestForFp8IsRefused() {
    for (Quantization wanted :
        List.of(new Quantization(true, false), new Quantization(false, true))) {
      assertThatThrownBy(() -> backend().load(TinyModels.load("llama").with(wanted), 0))
          .isInstanceOf(DeviceException.class)
          .hasMessageContaining("FP8");
    }
  }
}
