package io.millrace.job;

import io.millrace.engine.backend.Backend;
import io.millrace.operators.Device;
import org.apache.flink.configuration.Configuration;

/** Settles what {@code auto} means when every worker runs on this machine. */
public final class LocalPlacement {
  private LocalPlacement() {}

  /** A copy of {@code config} with the device, the layout and each worker's memory decided. */
  public static Configuration decide(Configuration config) {
    Backend backend = config.get(JobOptions.DEVICE).backend();
    return decide(
        config, backend.name().equals("cpu") ? Device.CPU : Device.CUDA, backend.devices());
  }

  static Configuration decide(Configuration config, Device device, int devices) {
    int prefill = JobSettings.count(config, JobOptions.PREFILL);
    int decode = JobSettings.count(config, JobOptions.DECODE);
    Layout layout = config.get(JobOptions.LAYOUT);
    if (layout == Layout.AUTO) {
      boolean crowded = device == Device.CUDA && devices < prefill + decode;
      layout = crowded && prefill == decode ? Layout.SHARED : Layout.SPLIT;
    }
    int workers = layout == Layout.SHARED ? decode : prefill + decode;
    double share = JobOptions.MEMORY_SHARE.defaultValue() / Math.ceilDiv(workers, devices);
    return new Configuration(config)
        .set(JobOptions.DEVICE, device)
        .set(JobOptions.LAYOUT, layout)
        .set(JobOptions.MEMORY_SHARE, config.getOptional(JobOptions.MEMORY_SHARE).orElse(share));
  }
}
