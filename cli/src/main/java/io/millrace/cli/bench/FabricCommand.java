package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import io.millrace.fabric.ofi.Libfabric;
import io.millrace.fabric.ofi.Provider;
import java.io.PrintWriter;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code millrace bench fabric}. */
@Command(
    name = "fabric",
    description = "Compares KV transfer on loopback with raw RMA and with Flink's stock shuffle.",
    sortOptions = false,
    showDefaultValues = true)
final class FabricCommand implements Callable<Integer> {
  private static final int MOST_MIB = 4096;

  /** Its JSON has this shape. */
  private record Figures(
      String provider,
      String libfabric,
      long bytes,
      int pageKib,
      int recordKib,
      int segmentKib,
      int repeats,
      Race.Speed kvTransfer,
      Race.Speed rawRma,
      Race.Speed stockShuffle,
      double againstRawRma,
      double againstStockShuffle) {}

  @Spec private CommandSpec command;

  @Option(names = "--fabric", paramLabel = "NAME", description = "auto, efa, shm or tcp.")
  private String fabric = "auto";

  @Option(names = "--size-mib", paramLabel = "N", description = "What one repeat moves.")
  private int sizeMib = 256;

  @Option(names = "--page-kib", paramLabel = "N", description = "The size of a KV page.")
  private int pageKib = 8192;

  @Option(names = "--record-kib", paramLabel = "N", description = "The size of Flink's records.")
  private int recordKib = 64;

  @Option(
      names = "--segment-kib",
      paramLabel = "N",
      description = "The size of Flink's network buffers, a power of two.")
  private int segmentKib = 32;

  @Option(names = "--warmup", paramLabel = "N", description = "Repeats that do not count.")
  private int warmUps = 10;

  @Option(names = "--repeats", paramLabel = "N", description = "Repeats that do.")
  private int repeats = 21;

  @Option(names = "--json", paramLabel = "FILE", description = "Also write the figures here.")
  private @Nullable Path jsonFile;

  @Override
  public Integer call() throws Exception {
    validate();
    Provider provider = Provider.choose(fabric);
    var cargo = new Cargo(provider, (long) sizeMib << 20, pageKib);
    List<Race.Speed> speeds;
    try (Arena arena = Arena.ofShared()) {
      MemorySegment sent = cargo.fill(arena);
      MemorySegment landed = cargo.allocate(arena);
      try (var sender = new CargoSender(cargo);
          var pages = new PageTransfer(cargo, landed, sender);
          var raw = new RawRma(cargo, landed, sender);
          var stock = new StockShuffle(sent, landed, recordKib << 10, segmentKib << 10)) {
        speeds = Race.run(List.of(pages, raw, stock), sent, landed, warmUps, repeats);
      }
    }
    report(cargo, speeds.get(0), speeds.get(1), speeds.get(2));
    return 0;
  }

  private void validate() {
    requireWithin("--size-mib", sizeMib, 1, MOST_MIB);
    requireWithin("--page-kib", pageKib, 1, sizeMib << 10);
    requireWithin("--record-kib", recordKib, 1, 4096);
    requireWithin("--segment-kib", segmentKib, 4, 1024);
    requireWithin("--warmup", warmUps, 0, 1000);
    requireWithin("--repeats", repeats, 1, 1000);
    if ((sizeMib << 10) % pageKib != 0 || (sizeMib << 10) % recordKib != 0) {
      throw new CommandException(
          "--size-mib is %d, but must be a whole number of pages (%d KiB) and of records (%d KiB)."
              .formatted(sizeMib, pageKib, recordKib));
    }
    if (Integer.bitCount(segmentKib) != 1) {
      throw new CommandException(
          "--segment-kib is %d, but must be a power of two.".formatted(segmentKib));
    }
  }

  private static void requireWithin(String flag, int value, int least, int most) {
    if (value < least || value > most) {
      throw new CommandException(
          "%s is %d, but must be from %d to %d.".formatted(flag, value, least, most));
    }
  }

  private void report(Cargo cargo, Race.Speed pages, Race.Speed raw, Race.Speed stock) {
    var figures =
        new Figures(
            cargo.provider().toString(),
            Libfabric.get().version(),
            cargo.bytes(),
            pageKib,
            recordKib,
            segmentKib,
            repeats,
            pages,
            raw,
            stock,
            pages.medianGbPerSecond() / raw.medianGbPerSecond(),
            pages.medianGbPerSecond() / stock.medianGbPerSecond());
    PrintWriter out = command.commandLine().getOut();
    out.printf(
        "%s of libfabric %s, %d MiB, %d repeats%n",
        figures.provider, figures.libfabric, sizeMib, repeats);
    out.printf("%-14s %8s %8s %8s%n", "GB/s", "median", "slowest", "fastest");
    for (Race.Speed speed : List.of(pages, raw, stock)) {
      out.printf(
          "%-14s %8.2f %8.2f %8.2f%n",
          speed.name(),
          speed.medianGbPerSecond(),
          speed.slowestGbPerSecond(),
          speed.fastestGbPerSecond());
    }
    out.printf(
        "KV transfer runs at %.2f of raw RMA, and %.2f times the stock shuffle.%n",
        figures.againstRawRma, figures.againstStockShuffle);
    if (jsonFile != null) {
      Output.json(jsonFile, figures);
    }
  }
}
