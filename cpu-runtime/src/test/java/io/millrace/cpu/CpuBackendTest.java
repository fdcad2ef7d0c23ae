package io.millrace.cpu;

import io.millrace.engine.backend.Backend;
import io.millrace.testkit.BackendContract;

class CpuBackendTest extends BackendContract {
  @Override
  protected Backend backend() {
    return Backend.named("cpu");
  }
}
