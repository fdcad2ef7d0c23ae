package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that say what the hardware can do. */
final class CeilingOptions {
  enum Card {
    H100("NVIDIA H100 80GB HBM3", 3000, 700),
    H200("NVIDIA H200", 4300, 700);

    /** In full, since the PCIe and NVL cards of the same names are slower. */
    private final String device;

    private final double memoryGbs;
    private final double matrixTflops;

    Card(String device, double memoryGbs, double matrixTflops) {
      this.device = device;
      this.memoryGbs = memoryGbs;
      this.matrixTflops = matrixTflops;
    }
  }

  @Option(
      names = "--card",
      paramLabel = "h100|h200",
      description = "Compare with this card's floor. --engine recognizes these itself.")
  private @Nullable Card card;

  @Option(
      names = "--memory-gbs",
      paramLabel = "X",
      description = "For other hardware: its memory's bandwidth in GB/s.")
  private @Nullable Double memoryGbs;

  @Option(
      names = "--matrix-tflops",
      paramLabel = "X",
      description = "For other hardware: its rate on 16-bit products in TFLOP/s.")
  private @Nullable Double matrixTflops;

  /** What the flags say, if anything. */
  Optional<Ceilings> given() {
    if (card == null && memoryGbs == null && matrixTflops == null) {
      return Optional.empty();
    }
    if (card != null && memoryGbs == null && matrixTflops == null) {
      return Optional.of(of(card));
    }
    if (card != null || memoryGbs == null || matrixTflops == null) {
      throw new CommandException("Give either --card, or both --memory-gbs and --matrix-tflops.");
    }
    return Optional.of(
        new Ceilings(
            positive("--memory-gbs", memoryGbs), positive("--matrix-tflops", matrixTflops)));
  }

  static Optional<Ceilings> ofDevice(String name) {
    return Arrays.stream(Card.values())
        .filter(known -> known.device.equals(name))
        .findFirst()
        .map(CeilingOptions::of);
  }

  private static Ceilings of(Card card) {
    return new Ceilings(card.memoryGbs, card.matrixTflops);
  }

  private static double positive(String flag, double value) {
    if (!(value > 0 && Double.isFinite(value))) {
      throw new CommandException("%s must be above 0, but is %s.".formatted(flag, value));
    }
    return value;
  }
}
