package io.millrace.bridge;

import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The text of /metrics: the bridge's own series, then any that its owner adds. */
final class BridgeMetrics {
  private final JobWatch job;
  private final Supplier<String> extra;
  private final Map<Outcome, Long> calls = new ConcurrentHashMap<>();

  BridgeMetrics(JobWatch job, Supplier<String> extra) {
    this.job = job;
    this.extra = extra;
  }

  void count(Outcome outcome) {
    calls.merge(outcome, 1L, Long::sum);
  }

  String text(int openCalls) {
    StringBuilder text = new StringBuilder();
    describe(text, "job_up", "gauge", "1 while the job's status is fresh.");
    text.append("millrace_bridge_job_up ").append(job.fresh().isPresent() ? 1 : 0).append('\n');
    describe(text, "open_calls", "gauge", "Completion calls that wait for the job.");
    text.append("millrace_bridge_open_calls ").append(openCalls).append('\n');
    describe(text, "calls_total", "counter", "Completion calls that have ended.");
    for (Outcome outcome : Outcome.values()) {
      text.append("millrace_bridge_calls_total{outcome=\"")
          .append(outcome.name().toLowerCase(Locale.ROOT))
          .append("\"} ")
          .append(calls.getOrDefault(outcome, 0L))
          .append('\n');
    }
    return text.append(extra.get()).toString();
  }

  private static void describe(StringBuilder text, String name, String type, String help) {
    text.append("# HELP millrace_bridge_" + name + " " + help + "\n");
    text.append("# TYPE millrace_bridge_" + name + " " + type + "\n");
  }
}
