package io.millrace.cli.bench;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import io.millrace.cli.CommandException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The figures of one run. Its JSON has this shape. */
record Report(String target, long seed, @Nullable Floor floor, List<Row> measurements) {
  record Row(@JsonUnwrapped Measurement figures, Floor.@Nullable Shares floorShare) {}

  Row add(Measurement figures) {
    measurements.add(new Row(figures, floor == null ? null : floor.shares(figures)));
    return measurements.getLast();
  }

  List<Measurement> figures() {
    return measurements.stream().map(Row::figures).toList();
  }

  /** Figures that leave out some requests must not pass for good ones. */
  void requireNoFailure() {
    int failed = figures().stream().mapToInt(Measurement::failed).sum();
    int cutShort = figures().stream().mapToInt(Measurement::cutShort).sum();
    if (failed + cutShort > 0) {
      String cause =
          figures().stream()
              .map(Measurement::firstFailure)
              .filter(Objects::nonNull)
              .findFirst()
              .orElse(
                  "Does the context hold the input and output together, and is ignore_eos obeyed?");
      throw new CommandException(
          "%d requests failed and %d were cut short. %s".formatted(failed, cutShort, cause));
    }
  }
}
