package io.millrace.cli.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import io.millrace.cli.CommandException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The figures of one run, as a table and as JSON. */
record Report(String target, long seed, List<Measurement> measurements) {
  private static final String ROW = "%6s %6s %7s %5s %6s %19s %17s %17s %9s";

  static String heading() {
    String spread = "median / p99";
    return String.format(
            ROW, "", "", "", "", "", "first token, ms", "second, ms", "between, ms", "output")
        + System.lineSeparator()
        + String.format(
            ROW,
            "input",
            "output",
            "streams",
            "done",
            "failed",
            spread,
            spread,
            spread,
            "tokens/s");
  }

  static String row(Measurement figures) {
    return String.format(
        ROW,
        figures.workload().inputTokens(),
        figures.workload().outputTokens(),
        figures.workload().concurrency(),
        figures.completed(),
        figures.failed() + figures.cutShort(),
        cell(figures.firstTokenMs()),
        cell(figures.secondTokenMs()),
        cell(figures.betweenTokensMs()),
        String.format(Locale.ROOT, "%.1f", figures.outputTokensPerSecond()));
  }

  void write(Path file) {
    ObjectMapper json =
        new ObjectMapper().setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE);
    try {
      Files.writeString(
          file, json.writerWithDefaultPrettyPrinter().writeValueAsString(this) + "\n");
    } catch (IOException e) {
      throw new CommandException("Cannot write the figures to %s: %s".formatted(file, e));
    }
  }

  /** Figures that leave out some requests must not pass for good ones. */
  void requireNoFailure() {
    int failed = measurements.stream().mapToInt(Measurement::failed).sum();
    int cutShort = measurements.stream().mapToInt(Measurement::cutShort).sum();
    if (failed + cutShort > 0) {
      String cause =
          measurements.stream()
              .map(Measurement::firstFailure)
              .filter(Objects::nonNull)
              .findFirst()
              .orElse(
                  "Does the context hold the input and output together, and is ignore_eos obeyed?");
      throw new CommandException(
          "%d requests failed and %d were cut short. %s".formatted(failed, cutShort, cause));
    }
  }

  private static String cell(Measurement.@Nullable Spread spread) {
    return spread == null
        ? "-"
        : String.format(Locale.ROOT, "%.2f / %.2f", spread.median(), spread.p99());
  }
}
