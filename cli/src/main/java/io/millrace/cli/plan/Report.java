package io.millrace.cli.plan;

import io.millrace.cli.plan.Arrangement.Side;
import io.millrace.cli.plan.Planner.Option;
import java.io.PrintWriter;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** A plan as text for the terminal. */
record Report(PrintWriter out, Hardware hardware, Demand demand) {
  private static final String FIT = "  %15s %17s %17s %11s";
  private static final String OPTION = "%1s %-36s %11s %15s %9s %13s%s";
  private static final int SPLITS_SHOWN = 3;

  /** The most tokens a second that have been measured through one bridge. */
  private static final int MEASURED_PATH = 23_000;

  void question(Subject model) {
    line(
        "Model     %s: weights in %s, KV in %s",
        model.name(),
        model.precision().fp8Weights() ? "FP8" : "bf16",
        model.precision().fp8Kv() ? "FP8" : "bf16");
    line("Hardware  %s", hardware);
    line(
        "Workload  %,d tokens in, %,d out, %s%s%s",
        demand.input(),
        demand.output(),
        switch (demand.load()) {
          case Demand.Streams(int count) -> counted(count, "stream");
          case Demand.Arrivals(double rate) ->
              BigDecimal.valueOf(rate).stripTrailingZeros().toPlainString() + " requests a second";
        },
        goal("first token", demand.firstTokenGoal()),
        goal("between tokens", demand.betweenTokensGoal()));
    if (model.graph().tower() != null) {
      line("          Pictures count as their tokens: the vision tower's time is left out.");
    }
  }

  void fits(List<Worker> workers, long context) {
    line("%n" + FIT, "GPUs per worker", "weights on each", "KV pool, tokens", "streams");
    for (Worker worker : workers) {
      line(
          FIT,
          worker.gpus() + sharing(worker),
          format("%.1f GB", worker.shard().storedBytes() / 1e9),
          format("%,d", worker.kvTokens()),
          worker.contextTokens() < context ? "too small" : worker.sequences(demand));
    }
  }

  /** Every shared arrangement, and the best splits. */
  void options(List<Option> ranked, Option chosen) {
    line(
        "%n" + OPTION,
        "",
        "Predicted (workers x GPUs)",
        "first token",
        "between tokens",
        "tokens/s",
        "at full load",
        "");
    ranked.stream().filter(option -> !option.splits()).forEach(option -> row(option, chosen));
    ranked.stream()
        .filter(Option::splits)
        .limit(SPLITS_SHOWN)
        .forEach(option -> row(option, chosen));
    line("%nThese are predictions, fitted to measurements on one H100.");
    if (hardware.gpus() > 1) {
      line("Millrace has not been measured on several GPUs or nodes.");
    }
    if (chosen.mostRequests() * demand.output() > MEASURED_PATH) {
      line("Above %,d tokens/s, the bridge or Kafka may be the limit.", MEASURED_PATH);
    }
    if (ranked.stream()
        .anyMatch(option -> option.arrangement().decode().worker().shard().sharers() > 1)) {
      line("EP is expert parallelism: that many workers hold one set of experts between them.");
    }
    out.println();
  }

  void advice(List<Option> ranked, Option chosen) {
    Arrangement best = chosen.arrangement();
    if (chosen.splits()) {
      line("Split: prefill on %s, and decode on %s.", words(best.prefill()), words(best.decode()));
    } else {
      line("Use the shared layout, on %s.", words(best.decode()));
    }
    Optional<Option> other =
        ranked.stream().filter(option -> option.splits() != chosen.splits()).findFirst();
    other.ifPresent(
        it ->
            line(
                "The best %s %s.",
                it.splits() ? "split" : "shared layout",
                comparison(it, chosen, it.equals(ranked.getFirst()))));
    if (best.gpus() < hardware.gpus()) {
      line("That leaves %s idle.", counted(hardware.gpus() - best.gpus(), "GPU"));
    }
  }

  void settings(Arrangement arrangement, Settings settings) {
    int pod = Math.max(arrangement.prefill().worker().gpus(), arrangement.decode().worker().gpus());
    line(
        "%nOn Flink, give the job %s of %s, and:",
        counted(Math.ceilDiv(arrangement.gpus(), pod), "TaskManager"), counted(pod, "GPU"));
    out.print(settings.yaml().indent(2));
    if (hardware.nodes() == 1) {
      line("%nOr on one machine:%n  %s", settings.serveCommand());
    }
  }

  private void row(Option option, Option chosen) {
    Arrangement arrangement = option.arrangement();
    Forecast forecast = option.forecast();
    line(
        OPTION,
        option.equals(chosen) && option.suffices() ? ">" : "",
        option.splits()
            ? "prefill %s, decode %s"
                .formatted(size(arrangement.prefill()), size(arrangement.decode()))
            : "shared " + size(arrangement.decode()),
        forecast == null ? "-" : format("%,.0f ms", forecast.firstToken() * 1e3),
        forecast == null ? "-" : format("%,.1f ms", forecast.betweenTokens() * 1e3),
        forecast == null ? "-" : tokens(forecast.requestsPerSecond()),
        tokens(option.mostRequests()),
        option.suffices() ? "" : "  " + shortfall(option));
  }

  private static String comparison(Option other, Option chosen, boolean overruled) {
    if (!other.suffices()) {
      return shortfall(other);
    }
    double ratio = other.seconds() / chosen.seconds();
    if (Math.abs(ratio - 1) < 0.005) {
      return "is no faster";
    }
    if (ratio < 1) {
      String why = overruled ? "but --layout rules it out" : "which is within this model's error";
      return format("takes %.0f%% less time over a request, %s", 100 - 100 * ratio, why);
    }
    return format("takes %.0f%% longer over a request", 100 * ratio - 100);
  }

  private static String shortfall(Option option) {
    return option.forecast() == null ? "cannot keep up" : "misses a goal";
  }

  private String tokens(double requests) {
    return format("%,.0f", requests * demand.output());
  }

  private static String goal(String name, double seconds) {
    return Double.isFinite(seconds) ? format("; %s at most %,.1f ms", name, seconds * 1e3) : "";
  }

  private static String size(Side side) {
    return side.count() + " x " + side.worker().gpus() + sharing(side.worker());
  }

  private static String words(Side side) {
    return counted(side.count(), "worker")
        + " of "
        + counted(side.worker().gpus(), "GPU")
        + sharing(side.worker());
  }

  private static String sharing(Worker worker) {
    int sharers = worker.shard().sharers();
    return sharers == 1 ? "" : " (EP " + sharers + ")";
  }

  private static String counted(int count, String noun) {
    return format("%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  private void line(String format, Object... values) {
    out.println(format(format, values));
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a new dependency.
  private static String format(String format, Object... values) {
    return String.format(Locale.ROOT, format, values);
  }
}
