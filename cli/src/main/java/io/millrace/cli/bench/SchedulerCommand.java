package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code millrace bench scheduler}. */
@Command(
    name = "scheduler",
    description = "Measures what the engine spends on each sequence in a step, with no model.")
final class SchedulerCommand implements Runnable {
  private static final int MOST_SEQUENCES = 20_000;
  private static final int WARMUP_ROUNDS = 10;
  private static final int ROUNDS = 21;

  record Cost(int sequences, double nanosPerSequence) {}

  record Costs(List<Cost> measurements) {}

  @Spec private CommandSpec command;

  @Option(
      names = "--sequences",
      split = ",",
      paramLabel = "N",
      description = "How many run at once (default: 100,1000).")
  private List<Integer> sequences = List.of(100, 1000);

  @Option(names = "--json", paramLabel = "FILE", description = "Also write the figures here.")
  private @Nullable Path jsonFile;

  @Override
  public void run() {
    if (!command.parent().commandLine().getParseResult().matchedOptions().isEmpty()) {
      throw new CommandException("bench scheduler takes its flags after the word scheduler.");
    }
    for (int count : sequences) {
      if (count < 1 || count > MOST_SEQUENCES) {
        throw new CommandException(
            "--sequences must be from 1 to %d, but is %d.".formatted(MOST_SEQUENCES, count));
      }
    }
    List<Cost> costs = measure();
    PrintWriter out = command.commandLine().getOut();
    out.printf("%9s %22s%n", "sequences", "ns a sequence a step");
    for (Cost cost : costs) {
      out.printf(Locale.ROOT, "%9d %22.1f%n", cost.sequences(), cost.nanosPerSequence());
    }
    out.flush();
    if (jsonFile != null) {
      Output.json(jsonFile, new Costs(costs));
    }
  }

  /** The counts take turns, so that the JIT and the machine's noise treat them alike. */
  private List<Cost> measure() {
    double[][] nanos = new double[sequences.size()][WARMUP_ROUNDS + ROUNDS];
    for (int round = 0; round < WARMUP_ROUNDS + ROUNDS; round++) {
      for (int i = 0; i < nanos.length; i++) {
        nanos[i][round] = SchedulerRound.nanosPerSequence(sequences.get(i), System::nanoTime);
      }
    }
    return IntStream.range(0, nanos.length)
        .mapToObj(i -> new Cost(sequences.get(i), median(nanos[i])))
        .toList();
  }

  private static double median(double[] rounds) {
    return Arrays.stream(rounds).skip(WARMUP_ROUNDS).sorted().toArray()[ROUNDS / 2];
  }
}
