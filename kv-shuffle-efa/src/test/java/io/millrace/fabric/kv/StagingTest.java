package io.millrace.fabric.kv;

import static io.millrace.fabric.kv.Pages.range;
import static io.millrace.fabric.kv.Ports.await;
import static io.millrace.fabric.kv.Ports.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.fabric.kv.Ports.Worker;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
@ParameterizedClass
@ValueSource(strings = {"tcp", "shm"})
class StagingTest {
  private static final int[] ALL = range(0, 12);

  private final Ports ports;
  private final Pages source = new Pages(ALL.length, 1024).filled();
  private final Pages target = new Pages(ALL.length, 1024);
  private final CompletableFuture<Void> gate = new CompletableFuture<>();

  StagingTest(String provider) {
    ports = new Ports(provider);
  }

  @AfterEach
  void close() {
    gate.complete(null);
    ports.close();
  }

  @Test
  void moreWorkersThanTheRingsHaveRoomForAllPullFromEachOther() throws Exception {
    int count = 6;
    List<Pages> pools = new ArrayList<>();
    List<Worker> workers = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      pools.add(new Pages(4 * count, 2048));
      workers.add(ports.open(pools.getLast().as("staged")));
    }
    // Worker 0 pulls from five others at once, and each of those from worker 0.
    pools.forEach(Pages::filled);
    List<CompletableFuture<Void>> pulls = new ArrayList<>();
    for (int i = 1; i < count; i++) {
      int[] place = range(4 * i, 4 * i + 4);
      pulls.add(workers.getFirst().port().pull(workers.get(i).address(), range(0, 4), place));
      pulls.add(workers.get(i).port().pull(workers.getFirst().address(), range(0, 4), place));
    }
    await(CompletableFuture.allOf(pulls.toArray(CompletableFuture[]::new)));
    long block = 4 * pools.getFirst().layout.pageBytes();
    for (int i = 1; i < count; i++) {
      for (Pages pool : List.of(pools.getFirst(), pools.get(i))) {
        assertThat(pool.bytes.asSlice(i * block, block).mismatch(pool.bytes.asSlice(0, block)))
            .isEqualTo(-1);
        assertThat(pool.pinned).singleElement().matches(ring -> ring.byteSize() == 64 << 20);
      }
    }
  }

  @Test
  void aFailedCopyOnEitherSideFailsThePullAndFreesItsSlots() throws Exception {
    Worker prefill = ports.open(source.as("staged"));
    Worker decode = ports.open(target.as("staged"));
    for (int round = 0; round < Ring.SLOTS; round++) {
      Pages broken = round % 2 == 0 ? source : target;
      broken.beforeCopy =
          () -> {
            throw new IllegalStateException("Xid 79");
          };
      assertThat(failureOf(decode.port().pull(prefill.address(), ALL, ALL))).contains("Xid 79");
      broken.beforeCopy = () -> {};
    }
    await(decode.port().pull(prefill.address(), ALL, ALL));
    target.assertHoldsOnly(ALL, ALL);
  }

  @Test
  void aStuckGpuAtThePeerMeetsTheDeadlineWhileMessagesFlow() throws Exception {
    Worker prefill = ports.open(source.as("staged"), Ports.SHORT);
    Worker decode = ports.open(target.as("staged"), Ports.SHORT);
    source.beforeCopy = gate::join;
    CompletableFuture<Void> pull = decode.port().pull(prefill.address(), ALL, ALL);
    await(decode.port().send(prefill.address(), new byte[] {9}));
    assertThat(prefill.next()).containsExactly(9);
    assertThat(failureOf(pull)).contains("a pull has made no progress");
    target.assertHoldsOnly(new int[0], new int[0]);
  }

  @Test
  void aFailureIsReportedOnlyAfterTheCopiesThatWereUnderWay() throws Exception {
    Worker prefill = ports.open(source.as("staged"));
    Worker decode = ports.open(target.as("staged"), Ports.SHORT);
    CompletableFuture<Void> copying = new CompletableFuture<>();
    target.beforeCopy =
        () -> {
          copying.complete(null);
          gate.join();
        };
    CompletableFuture<Void> pull = decode.port().pull(prefill.address(), ALL, ALL);
    await(copying);
    prefill.port().close();
    while (decode.rules().openQueues.get() > 1) {
      Thread.sleep(5);
    }
    Thread.sleep(50);
    assertThat(pull).isNotDone();
    gate.complete(null);
    failureOf(pull);
  }
}
