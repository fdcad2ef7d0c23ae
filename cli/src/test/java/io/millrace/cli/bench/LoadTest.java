package io.millrace.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.cli.bench.Measurement.Spread;
import java.util.Arrays;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToIntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class LoadTest {
  private final AtomicLong clock = new AtomicLong();

  @Test
  void waitsAreSortedIntoFirstSecondAndLaterTokensWithoutTheWarmUp() {
    AtomicInteger calls = new AtomicInteger();
    Measurement figures =
        measure(
            new Workload(4, 4, 1, 100, 1, false),
            onToken -> {
              int call = calls.getAndIncrement();
              for (int millis : new int[] {call == 0 ? 9999 : call, 20, 3, 5}) {
                clock.addAndGet(millis * 1_000_000L);
                onToken.run();
              }
              return 4;
            });

    assertThat(figures.firstTokenMs()).isEqualTo(new Spread(50, 99));
    assertThat(figures.secondTokenMs()).isEqualTo(new Spread(20, 20));
    assertThat(figures.betweenTokensMs()).isEqualTo(new Spread(3, 5));
    assertThat(figures.outputTokensPerSecond()).isEqualTo(400 / 7.85);
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void exactlyTheGivenNumberOfRequestsRunAtOnce() {
    Phaser together = new Phaser(5);
    AtomicInteger running = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    Measurement figures =
        measure(
            new Workload(4, 1, 5, 20, 0, false),
            _ -> {
              most.accumulateAndGet(running.incrementAndGet(), Math::max);
              together.arriveAndAwaitAdvance();
              running.decrementAndGet();
              return 1;
            });

    assertThat(most).hasValue(5);
    assertThat(figures.completed()).isEqualTo(20);
  }

  @Test
  void promptsAreDistinctAndRepeatable() {
    Prompts prompts = new Prompts(1);
    assertThat(
            Stream.generate(() -> Arrays.toString(prompts.next(2))).limit(5000).distinct().count())
        .isEqualTo(5000);
    assertThat(new Prompts(1).next(32))
        .isEqualTo(new Prompts(1).next(32))
        .isNotEqualTo(new Prompts(2).next(32));
  }

  private Measurement measure(Workload workload, ToIntFunction<Runnable> script) {
    Target target =
        new Target() {
          @Override
          public String describe() {
            return "scripted";
          }

          @Override
          public int stream(int[] prompt, int outputTokens, Runnable onToken) {
            return script.applyAsInt(onToken);
          }

          @Override
          public void close() {}
        };
    return new Load(target, new Prompts(0), clock::get).measure(workload);
  }
}
