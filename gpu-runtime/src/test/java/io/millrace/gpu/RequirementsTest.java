package io.millrace.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.DeviceException;
import io.millrace.testkit.TinyModels;
import org.junit.jupiter.api.Test;

class RequirementsTest {
  private final Backend backend = Backend.named("cuda");

  @Test
  void withoutAGpuLoadingFailsWithTheObstacleInOneLine() {
    assumeTrue(backend.obstacle().isPresent(), "This machine has a usable GPU");
    assertThat(backend.devices()).isZero();
    assertThatThrownBy(() -> backend.load(TinyModels.load("llama"), 0))
        .isInstanceOf(DeviceException.class)
        .hasMessage(backend.obstacle().orElseThrow())
        .hasMessageNotContaining("\n");
  }

  @Test
  void ampereRefusesFp8() {
    assertThatThrownBy(() -> Requirements.requireFp8(86)).hasMessageContainingAll("8.6", "FP8");
  }

  @Test
  void aGpuThatIsNotThereIsRefused() {
    Workbench.requireGpu();
    assertThatThrownBy(() -> backend.load(TinyModels.load("llama"), backend.devices()))
        .isInstanceOf(DeviceException.class)
        .hasMessageStartingWith("There is no GPU " + backend.devices());
  }
}
