package io.millrace.fabric.kv;

import static io.millrace.fabric.kv.Pages.range;
import static io.millrace.fabric.kv.Ports.await;
import static io.millrace.fabric.kv.Ports.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fabric.kv.Ports.Worker;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
@ParameterizedClass(name = "{0}, {1} to {2}")
@CsvSource({
  "tcp, host, host",
  "tcp, staged, staged",
  "tcp, host, staged",
  "tcp, staged, host",
  "shm, host, host",
  "shm, staged, staged"
})
class PullTest {
  private final Ports ports;
  private final String from;
  private final String to;

  PullTest(String provider, String from, String to) {
    this.ports = new Ports(provider);
    this.from = from;
    this.to = to;
  }

  @AfterEach
  void close() {
    ports.close();
  }

  @Test
  void manyPullsOfScatteredPagesLandWhereAskedByRma() throws Exception {
    Pages target = new Pages(300, 100);
    Worker prefill = ports.open(new Pages(400, 100).filled().as(from));
    Worker decode = ports.open(target.as(to));
    int[] remote = Arrays.copyOf(shuffledInRuns(400, 6), 280);
    int[] local = Arrays.copyOf(shuffledInRuns(300, 7), 280);

    List<CompletableFuture<Void>> pulls = new ArrayList<>();
    for (int start = 0, size = 1; start < remote.length; start += size, size += 3) {
      int end = Math.min(start + size, remote.length);
      int[] theirs = Arrays.copyOfRange(remote, start, end);
      pulls.add(
          decode.port().pull(prefill.address(), theirs, Arrays.copyOfRange(local, start, end)));
    }
    await(CompletableFuture.allOf(pulls.toArray(CompletableFuture[]::new)));

    target.assertHoldsOnly(remote, local);
    assertThat(decode.port().connect(prefill.address()).join())
        .isEqualTo(from.equals(to) ? to : "staged");
    assertThat(prefill.rules().sentBytes).hasValueLessThan(target.layout.pageBytes());
    assertThat(prefill.address()).hasSizeLessThan(256);
  }

  @Test
  void pagesLargerThanASlotAndPullsLargerThanTheRingMove() throws Exception {
    Pages target = new Pages(4, 20_001);
    Worker prefill = ports.open(new Pages(3, 20_001).filled().as(from));
    Worker decode = ports.open(target.as(to));
    int[] remote = {2, 0, 1};
    int[] local = {0, 2, 3};
    await(decode.port().pull(prefill.address(), remote, local));
    target.assertHoldsOnly(remote, local);
    assertThat(decode.rules().reads).hasValueBetween(30, 31);
  }

  @Test
  void aSilentPeerFailsOnlyItsOwnPullAndServesAgainLater() throws Exception {
    Pages source = new Pages(40, 512).filled();
    Pages target = new Pages(80, 512);
    Worker silent = ports.open(source.as(from));
    Worker healthy = ports.open(source.as(from));
    Worker decode = ports.open(target.as(to), Ports.SHORT);
    silent.rules().frozen = true;

    CompletableFuture<Void> stuck =
        decode.port().pull(silent.address(), range(0, 40), range(40, 80));
    await(decode.port().pull(healthy.address(), range(0, 40), range(0, 40)));
    assertThat(stuck.cancel(true)).isFalse();
    assertThat(failureOf(stuck)).contains("millrace.fabric-deadline");
    target.assertHoldsOnly(range(0, 40), range(0, 40));

    silent.rules().frozen = false;
    target.bytes.fill((byte) 0);
    await(decode.port().pull(silent.address(), range(0, 40), range(40, 80)));
    target.assertHoldsOnly(range(0, 40), range(40, 80));
  }

  @Test
  void closingEitherPortEndsAPullAndNothingIsWrittenAfterwards() throws Exception {
    Pages source = new Pages(64, 512).filled();
    Pages target = new Pages(64, 512);
    for (boolean closePuller : new boolean[] {true, false}) {
      Worker prefill = ports.open(source.as(from));
      Worker decode = ports.open(target.as(to), Ports.SHORT);
      await(decode.port().pull(prefill.address(), range(0, 1), range(0, 1)));
      CompletableFuture<Void> pull =
          decode.port().pull(prefill.address(), range(0, 64), range(0, 64));
      while (decode.rules().reads.get() < 3) {
        Thread.sleep(1);
      }
      (closePuller ? decode : prefill).port().close();
      assertThat(pull.isDone() || !closePuller).isTrue();
      await(pull.exceptionally(_ -> null));
      target.bytes.fill((byte) 0);
      Thread.sleep(50);
      target.assertHoldsOnly(new int[0], new int[0]);
    }
  }

  /** Every page once, with stretches of adjacent ones. */
  private static int[] shuffledInRuns(int count, long seed) {
    Random random = new Random(seed);
    List<int[]> runs = new ArrayList<>();
    int start = 0;
    while (start < count) {
      runs.add(range(start, Math.min(count, start + 1 + random.nextInt(3))));
      start += runs.getLast().length;
    }
    Collections.shuffle(runs, random);
    return runs.stream().flatMapToInt(IntStream::of).toArray();
  }
}
