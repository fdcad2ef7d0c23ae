package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say what to measure. Lists give several workloads; one value serves for all. */
final class WorkloadOptions {
  @Option(
      names = "--input-tokens",
      split = ",",
      defaultValue = "128",
      paramLabel = "N",
      description = "The length of each prompt (default: ${DEFAULT-VALUE}).")
  private List<Integer> inputTokens;

  @Option(
      names = "--output-tokens",
      split = ",",
      defaultValue = "128",
      paramLabel = "N",
      description = "The length of each answer (default: ${DEFAULT-VALUE}).")
  private List<Integer> outputTokens;

  @Option(
      names = "--concurrency",
      split = ",",
      defaultValue = "1",
      paramLabel = "N",
      description = "Requests under way at once (default: ${DEFAULT-VALUE}).")
  private List<Integer> concurrency;

  @Option(
      names = "--requests",
      split = ",",
      paramLabel = "N",
      description = "Timed requests in each workload (default: 4 a stream, and at least 8).")
  private @Nullable List<Integer> requests;

  @Option(
      names = "--warmup",
      split = ",",
      paramLabel = "N",
      description = "Untimed requests before each workload (default: 1 a stream).")
  private @Nullable List<Integer> warmup;

  @Option(
      names = "--repeat-prompt",
      description = "Send one prompt throughout a workload, to measure the prefix cache.")
  private boolean repeatPrompt;

  List<Workload> workloads() {
    int count =
        Stream.of(inputTokens, outputTokens, concurrency, requests, warmup)
            .mapToInt(values -> values == null ? 1 : values.size())
            .max()
            .orElseThrow();
    return IntStream.range(0, Math.max(1, count))
        .mapToObj(index -> workload(index, count))
        .toList();
  }

  private Workload workload(int index, int count) {
    int streams = pick("--concurrency", concurrency, index, count);
    int timed = requests == null ? Math.max(8, 4 * streams) : pick("--requests", requests, index, count);
    if (timed < streams) {
      throw new CommandException(
          "--requests is %d, too few to fill a --concurrency of %d.".formatted(timed, streams));
    }
    return new Workload(
        pick("--input-tokens", inputTokens, index, count),
        pick("--output-tokens", outputTokens, index, count),
        streams,
        timed,
        warmup == null ? streams : atLeast(0, "--warmup", at("--warmup", warmup, index, count)),
        repeatPrompt);
  }

  private static int pick(String flag, List<Integer> values, int index, int count) {
    return atLeast(1, flag, at(flag, values, index, count));
  }

  private static int at(String flag, List<Integer> values, int index, int count) {
    if (values.isEmpty() || (values.size() != 1 && values.size() != count)) {
      throw new CommandException(
          "%s has %d values for %d workloads. Give it one, or one for each."
              .formatted(flag, values.size(), count));
    }
    return values.get(values.size() == 1 ? 0 : index);
  }

  private static int atLeast(int least, String flag, int value) {
    if (value < least) {
      throw new CommandException(
          "%s must be at least %d, but is %d.".formatted(flag, least, value));
    }
    return value;
  }
}
