package io.millrace.job;

import io.prometheus.client.CollectorRegistry;
import io.prometheus.client.exporter.common.TextFormat;
import java.io.IOException;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.metrics.prometheus.AbstractPrometheusReporter;
import org.apache.flink.metrics.reporter.MetricReporter;
import org.apache.flink.metrics.reporter.MetricReporterFactory;

/**
 * Flink's Prometheus reporter without its server, which would listen on every interface. The bridge
 * serves its text instead.
 */
public final class InProcessReporter extends AbstractPrometheusReporter {
  /** Flink makes reporters from text settings, so ours wait here under a key for it to ask. */
  private static final Map<String, InProcessReporter> OFFERED = new ConcurrentHashMap<>();

  private InProcessReporter() {}

  /** A reporter that the cluster which starts from {@code config} will use. */
  static InProcessReporter addTo(Configuration config) {
    var reporter = new InProcessReporter();
    String key = UUID.randomUUID().toString();
    OFFERED.put(key, reporter);
    config.setString("metrics.reporter.millrace.factory.class", Factory.class.getName());
    config.setString("metrics.reporter.millrace.key", key);
    // Or the bounds of histogram buckets would lose their decimal points.
    config.setString("metrics.reporter.millrace.filterLabelValueCharacters", "false");
    return reporter;
  }

  String scrape() {
    var text = new StringWriter();
    try {
      TextFormat.write004(text, collectors().metricFamilySamples());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString();
  }

  private CollectorRegistry collectors() {
    try {
      Field registry = AbstractPrometheusReporter.class.getDeclaredField("registry");
      registry.setAccessible(true);
      return (CollectorRegistry) registry.get(this);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Flink's Prometheus reporter has changed", e);
    }
  }

  /** Found by Flink's service loader. */
  public static final class Factory implements MetricReporterFactory {
    public Factory() {}

    @Override
    public MetricReporter createMetricReporter(Properties settings) {
      return Objects.requireNonNull(OFFERED.remove(settings.getProperty("key")));
    }
  }
}
