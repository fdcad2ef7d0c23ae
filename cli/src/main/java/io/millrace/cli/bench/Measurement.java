package io.millrace.cli.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The figures of one workload. Times and rates are of the completed requests alone.
 *
 * @param failed requests that ended in an error, warm-up included
 * @param cutShort requests that gave fewer tokens than were asked for, warm-up included
 * @param secondTokenMs from the first token to the second, which is where a hand-off shows
 * @param betweenTokensMs from each later token to the next
 */
record Measurement(
    Workload workload,
    int completed,
    int failed,
    int cutShort,
    @Nullable String firstFailure,
    double seconds,
    double requestsPerSecond,
    double outputTokensPerSecond,
    @Nullable Spread firstTokenMs,
    @Nullable Spread secondTokenMs,
    @Nullable Spread betweenTokensMs) {

  /** Percentiles by nearest rank. */
  record Spread(double median, double p99) {}

  static Measurement of(Workload workload, List<Trial> warmup, List<Trial> trials, long nanos) {
    List<Trial> all = Stream.concat(warmup.stream(), trials.stream()).toList();
    List<String> failures = all.stream().map(Trial::failure).filter(Objects::nonNull).toList();
    long lacking = all.stream().filter(trial -> trial.tokens() < workload.outputTokens()).count();
    List<Trial> completed =
        trials.stream().filter(trial -> trial.tokens() >= workload.outputTokens()).toList();
    double seconds = nanos / 1e9;
    return new Measurement(
        workload,
        completed.size(),
        failures.size(),
        (int) lacking - failures.size(),
        failures.isEmpty() ? null : failures.getFirst(),
        seconds,
        completed.size() / seconds,
        completed.stream().mapToLong(Trial::tokens).sum() / seconds,
        spread(completed, 0, 1),
        spread(completed, 1, 1),
        spread(completed, 2, Long.MAX_VALUE));
  }

  /** Over {@code count} waits of each trial, from the one at index {@code from}. */
  private static @Nullable Spread spread(List<Trial> trials, int from, long count) {
    long[] waits =
        trials.stream()
            .flatMapToLong(trial -> Arrays.stream(trial.waits()).skip(from).limit(count))
            .sorted()
            .toArray();
    return waits.length == 0 ? null : new Spread(millisAt(waits, 50), millisAt(waits, 99));
  }

  private static double millisAt(long[] sorted, int percentile) {
    return sorted[(int) Math.ceilDiv((long) sorted.length * percentile, 100) - 1] / 1e6;
  }
}
