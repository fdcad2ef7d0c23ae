package io.millrace.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CrewTest {
  @Test
  void everyTaskOfConcurrentCallersRunsOnceBeforeItsLoopReturns() {
    try (Crew crew = new Crew(9)) {
      Runnable caller =
          () -> {
            for (int round = 0; round < 2000; round++) {
              AtomicIntegerArray runs = new AtomicIntegerArray(round % 40);
              crew.run(runs.length(), (index, _) -> runs.incrementAndGet(index));
              assertThat(IntStream.range(0, runs.length()).allMatch(i -> runs.get(i) == 1))
                  .isTrue();
            }
          };
      CompletableFuture<Void> other = CompletableFuture.runAsync(caller);
      caller.run();
      other.join();
    }
  }

  @Test
  void helpersParkWhenIdleWakeForWorkAndEndWithTheCrew() throws InterruptedException {
    Set<Thread> helpers = ConcurrentHashMap.newKeySet();
    try (Crew crew = new Crew(4)) {
      for (int round = 0; round < 3; round++) {
        Phaser together = new Phaser(4);
        crew.run(
            4,
            (_, _) -> {
              helpers.add(Thread.currentThread());
              together.arriveAndAwaitAdvance();
            });
        helpers.remove(Thread.currentThread());
        while (!helpers.stream().allMatch(helper -> helper.getState() == Thread.State.WAITING)) {
          Thread.sleep(1);
        }
      }
    }
    assertThat(helpers).hasSize(3);
    for (Thread helper : helpers) {
      helper.join();
    }
  }

  @Test
  void aCallerDoesNotWaitForHelpersThatAreBusyElsewhere() {
    try (Crew crew = new Crew(2)) {
      Phaser stuck = new Phaser(3);
      Crew.Task block =
          (_, _) -> {
            stuck.arriveAndAwaitAdvance();
            stuck.arriveAndAwaitAdvance();
          };
      CompletableFuture<Void> other = CompletableFuture.runAsync(() -> crew.run(2, block));
      stuck.arriveAndAwaitAdvance();
      crew.run(10, (_, thread) -> assertThat(thread).isZero());
      stuck.arriveAndAwaitAdvance();
      other.join();
    }
  }

  @Test
  void aTasksFailureReachesTheCaller() {
    try (Crew crew = new Crew(3)) {
      ArithmeticException failure = new ArithmeticException();
      assertThatThrownBy(
              () ->
                  crew.run(
                      8,
                      (_, _) -> {
                        throw failure;
                      }))
          .hasCause(failure);
    }
  }
}
