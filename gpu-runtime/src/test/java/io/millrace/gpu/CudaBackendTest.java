package io.millrace.gpu;

import io.millrace.engine.backend.Backend;
import io.millrace.testkit.BackendContract;

class CudaBackendTest extends BackendContract {
  @Override
  protected Backend backend() {
    return Backend.named("cuda");
  }

  @Override
  protected double tolerance() {
    return 3e-2;
  }

  @Override
  protected double fp8Tolerance() {
    return 0.25;
  }
}
