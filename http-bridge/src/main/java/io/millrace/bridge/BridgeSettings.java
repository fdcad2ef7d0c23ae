package io.millrace.bridge;

import io.millrace.kafka.Topics;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How to run a bridge.
 *
 * @param port 0 for any free one
 * @param apiKey the bearer token that the routes under /v1 require, if any
 * @param extraMetrics Prometheus text to add to /metrics; it may block
 */
public record BridgeSettings(
    String host,
    int port,
    String bootstrapServers,
    Topics topics,
    @Nullable String apiKey,
    Supplier<String> extraMetrics) {

  /** Leaves out the key. */
  @Override
  public String toString() {
    return "%s:%d to %s.* on %s".formatted(host, port, topics.prefix(), bootstrapServers);
  }
}
