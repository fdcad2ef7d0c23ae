package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Times ways to move the same bytes. They take turns, so that noise falls on all alike. */
final class Race {
  /** How long one transfer may take. */
  static final Duration DEADLINE = Duration.ofMinutes(1);

  interface Contender {
    String name();

    /** Moves all the bytes once, and gives the nanoseconds that it took. */
    long move() throws Exception;
  }

  record Speed(
      String name,
      double medianGbPerSecond,
      double slowestGbPerSecond,
      double fastestGbPerSecond) {}

  private Race() {}

  /** After every transfer, {@code landed} must equal {@code sent}. */
  static List<Speed> run(
      List<Contender> contenders,
      MemorySegment sent,
      MemorySegment landed,
      int warmUps,
      int repeats)
      throws Exception {
    double[][] rates = new double[contenders.size()][repeats];
    for (int round = -warmUps; round < repeats; round++) {
      for (int turn = 0; turn < contenders.size(); turn++) {
        int index = Math.floorMod(round + turn, contenders.size());
        long nanos = verifiedMove(contenders.get(index), sent, landed);
        if (round >= 0) {
          rates[index][round] = (double) sent.byteSize() / nanos;
        }
      }
    }
    return IntStream.range(0, contenders.size())
        .mapToObj(i -> summary(contenders.get(i).name(), rates[i]))
        .toList();
  }

  private static long verifiedMove(Contender contender, MemorySegment sent, MemorySegment landed)
      throws Exception {
    landed.fill((byte) 0);
    long nanos = contender.move();
    long wrong = landed.mismatch(sent);
    if (wrong >= 0) {
      throw new CommandException(
          "%s delivered a wrong byte at offset %d.".formatted(contender.name(), wrong));
    }
    return nanos;
  }

  private static Speed summary(String name, double[] rates) {
    Arrays.sort(rates);
    double median = (rates[(rates.length - 1) / 2] + rates[rates.length / 2]) / 2;
    return new Speed(name, median, rates[0], rates[rates.length - 1]);
  }
}
