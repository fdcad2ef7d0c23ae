package io.millrace.fabric;

import java.time.Duration;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;

/** The fabric's keys in Flink's configuration. */
public final class FabricOptions {
  public static final ConfigOption<String> PROVIDER =
      ConfigOptions.key("millrace.fabric")
          .stringType()
          .defaultValue("auto")
          .withDescription("auto, efa, shm or tcp. A named provider is used or start-up fails.");

  public static final ConfigOption<Duration> DEADLINE =
      ConfigOptions.key("millrace.fabric-deadline")
          .durationType()
          .defaultValue(Duration.ofSeconds(30))
          .withDescription("How long a peer may be silent, or an operation make no progress.");

  private FabricOptions() {}
}
