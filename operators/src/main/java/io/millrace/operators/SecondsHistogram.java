package io.millrace.operators;

import java.util.List;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.DoubleAdder;
import org.apache.flink.metrics.MetricGroup;

/**
 * A histogram in Prometheus's form, made of gauges. Flink's own are exported as quantiles of whole
 * numbers, which cannot be added up across workers.
 */
final class SecondsHistogram {
  private static final List<Double> BOUNDS =
      List.of(
          0.001, 0.0025, 0.005, 0.0075, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0,
          10.0, 30.0, 120.0);

  /** Observations up to each bound, and then all of them. */
  private final AtomicLongArray counts = new AtomicLongArray(BOUNDS.size() + 1);

  private final DoubleAdder sum = new DoubleAdder();

  SecondsHistogram(MetricGroup group, String name) {
    for (int i = 0; i < counts.length(); i++) {
      int bucket = i;
      String bound = i < BOUNDS.size() ? BOUNDS.get(i).toString() : "+Inf";
      group.addGroup("le", bound).gauge(name + "_bucket", () -> counts.get(bucket));
    }
    group.gauge(name + "_count", () -> counts.get(BOUNDS.size()));
    group.gauge(name + "_sum", sum::sum);
  }

  void observe(double seconds) {
    counts.incrementAndGet(BOUNDS.size());
    for (int i = BOUNDS.size() - 1; i >= 0 && seconds <= BOUNDS.get(i); i--) {
      counts.incrementAndGet(i);
    }
    sum.add(seconds);
  }
}
