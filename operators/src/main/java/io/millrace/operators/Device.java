package io.millrace.operators;

import io.millrace.engine.backend.Backend;
import io.millrace.engine.backend.DeviceException;
import java.util.Locale;
import org.slf4j.LoggerFactory;

/** The kind of device that a user asks for. */
public enum Device {
  AUTO,
  CPU,
  CUDA;

  /** The back end that this means on this machine. */
  public Backend backend() {
    Backend backend = Backend.named(this == CPU ? "cpu" : "cuda");
    String obstacle = backend.obstacle().orElse(null);
    if (obstacle == null) {
      return backend;
    }
    if (this != AUTO) {
      throw new DeviceException("The device %s cannot be used: %s".formatted(this, obstacle));
    }
    LoggerFactory.getLogger(Device.class)
        .info("Using the CPU, as CUDA is not usable: {}", obstacle);
    return CPU.backend();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
