package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import io.millrace.cli.EngineFlags;
import io.millrace.cli.ServerOptions;
import io.millrace.job.JobSettings;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code millrace bench}. */
@Command(name = "bench", description = "Measures latency and throughput.", sortOptions = false)
public final class BenchCommand implements Runnable {
  @Spec private CommandSpec command;
  @Mixin private ServerOptions server;
  @Mixin private WorkloadOptions shape;

  @Option(
      names = "--engine",
      description = "Measure an engine alone, as the flags below describe it, and not a server.")
  private boolean alone;

  @Mixin private EngineFlags engine;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Chooses the prompts. Change it to avoid those that a server has cached.")
  private long seed;

  @Option(names = "--json", paramLabel = "FILE", description = "Also write the figures here.")
  private @Nullable Path jsonFile;

  public BenchCommand() {}

  @Override
  public void run() {
    List<Workload> workloads = shape.workloads();
    try (Target target = openTarget()) {
      measure(target, workloads).requireNoFailure();
    }
  }

  private Target openTarget() {
    Configuration config = engine.toConfiguration();
    if (alone) {
      return new EngineTarget(JobSettings.from(config));
    }
    if (!config.keySet().isEmpty()) {
      throw new CommandException("A running server's engine cannot be changed. Add --engine.");
    }
    return new EndpointTarget(server.client());
  }

  private Report measure(Target target, List<Workload> workloads) {
    PrintWriter out = command.commandLine().getOut();
    Load load = new Load(target, new Prompts(seed), System::nanoTime);
    List<Measurement> measurements = new ArrayList<>();
    Report report = new Report(target.describe(), seed, measurements);
    save(report);
    out.println(report.target());
    out.println(Report.heading());
    for (Workload workload : workloads) {
      measurements.add(load.measure(workload));
      out.println(Report.row(measurements.getLast()));
      save(report);
    }
    return report;
  }

  /** Early and often: a bad path fails at once, and an interrupted run keeps what it has. */
  private void save(Report report) {
    if (jsonFile != null) {
      report.write(jsonFile);
    }
  }
}
