package io.millrace.job.local;

import io.millrace.engine.backend.Backend;
import io.millrace.job.JobOptions;
import io.millrace.job.Layout;
import io.millrace.operators.Device;
import org.apache.flink.configuration.Configuration;

/** Settles what {@code auto} means when every worker runs on this machine. */
public final class LocalPlacement {
  private LocalPlacement() {}

  /** A copy of {@code config} with the device, the layout and each worker's memory decided. */
  public static Configuration decide(Configuration config, boolean processes) {
    Backend backend = config.get(JobOptions.DEVICE).backend();
    return decide(
        config,
        backend.name().equals("cpu") ? Device.CPU : Device.CUDA,
        backend.devices(),
        processes);
  }

  static Configuration decide(Configuration config, Device device, int devices, boolean processes) {
    int prefill = config.get(JobOptions.PREFILL);
    int decode = config.get(JobOptions.DECODE);
    Layout layout = config.get(JobOptions.LAYOUT);
    if (layout == Layout.AUTO) {
      boolean crowded = device == Device.CUDA && devices < prefill + decode;
      layout = crowded && prefill == decode ? Layout.SHARED : Layout.SPLIT;
    }
    int workers = layout == Layout.SHARED ? decode : prefill + decode;
    int sharing = Math.ceilDiv(workers, devices);
    // A process may measure what is free before its neighbours have loaded their own weights.
    double share =
        JobOptions.MEMORY_SHARE.defaultValue() / (processes && sharing > 1 ? sharing + 1 : sharing);
    return new Configuration(config)
        .set(JobOptions.DEVICE, device)
        .set(JobOptions.LAYOUT, layout)
        .set(JobOptions.MEMORY_SHARE, config.getOptional(JobOptions.MEMORY_SHARE).orElse(share));
  }
}
