package io.millrace.cli.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The figures of one workload. Times and rates are of the completed requests alone.
 *
 * @param failed requests that ended in an error, warm-up included
 * @param cutShort requests that gave fewer tokens than they had to, warm-up included
 * @param decodingStreams the mean number of requests between their first token and their last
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
    long outputTokens,
    double requestsPerSecond,
    double outputTokensPerSecond,
    double decodingStreams,
    @Nullable Spread firstTokenMs,
    @Nullable Spread secondTokenMs,
    @Nullable Spread betweenTokensMs) {

  /** Percentiles are by nearest rank. */
  record Spread(double mean, double median, double p99) {}

  static Measurement of(Workload workload, List<Trial> warmup, List<Trial> trials, long nanos) {
    List<Trial> all = Stream.concat(warmup.stream(), trials.stream()).toList();
    List<String> failures = all.stream().map(Trial::failure).filter(Objects::nonNull).toList();
    long lacking = all.stream().filter(trial -> !workload.isWhole(trial)).count();
    List<Trial> completed = trials.stream().filter(workload::isWhole).toList();
    long tokens = completed.stream().mapToLong(Trial::tokens).sum();
    double seconds = nanos / 1e9;
    return new Measurement(
        workload,
        completed.size(),
        failures.size(),
        (int) lacking - failures.size(),
        failures.isEmpty() ? null : failures.getFirst(),
        seconds,
        tokens,
        completed.size() / seconds,
        tokens / seconds,
        (double) waits(completed, 1, Long.MAX_VALUE).sum() / nanos,
        spread(waits(completed, 0, 1)),
        spread(waits(completed, 1, 1)),
        spread(waits(completed, 2, Long.MAX_VALUE)));
  }

  /** Up to {@code count} waits of each trial, from the one at index {@code from}. */
  private static LongStream waits(List<Trial> trials, int from, long count) {
    return trials.stream()
        .flatMapToLong(trial -> Arrays.stream(trial.waits()).skip(from).limit(count));
  }

  private static @Nullable Spread spread(LongStream waits) {
    long[] sorted = waits.sorted().toArray();
    if (sorted.length == 0) {
      return null;
    }
    double mean = Arrays.stream(sorted).sum() / 1e6 / sorted.length;
    return new Spread(mean, millisAt(sorted, 50), millisAt(sorted, 99));
  }

  private static double millisAt(long[] sorted, int percentile) {
    return sorted[(int) Math.ceilDiv((long) sorted.length * percentile, 100) - 1] / 1e6;
  }
}
