package io.millrace.cli.bench;

import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** Runs workloads against a target: each stream sends its next request when the last has ended. */
record Load(Target target, Prompts prompts, LongSupplier nanoClock) {
  Measurement measure(Workload workload) {
    int[] repeated = prompts.next(workload.inputTokens());
    Supplier<int[]> source = () -> workload.repeatPrompt() ? repeated : prompts.next(repeated.length);
    List<Trial> warmup = run(workload, source, workload.warmup());
    long start = nanoClock.getAsLong();
    List<Trial> trials = run(workload, source, workload.requests());
    return Measurement.of(workload, warmup, trials, nanoClock.getAsLong() - start);
  }

  private List<Trial> run(Workload workload, Supplier<int[]> source, int requests) {
    Queue<Trial> trials = new ConcurrentLinkedQueue<>();
    AtomicInteger left = new AtomicInteger(requests);
    try (ExecutorService streams = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < Math.min(requests, workload.concurrency()); i++) {
        streams.execute(
            () -> {
              while (left.getAndDecrement() > 0) {
                trials.add(attempt(workload, source.get()));
              }
            });
      }
    }
    return List.copyOf(trials);
  }

  private Trial attempt(Workload workload, int[] prompt) {
    Stopwatch stopwatch = new Stopwatch(nanoClock);
    try {
      int tokens = target.stream(prompt, workload.outputTokens(), stopwatch::lap);
      return new Trial(stopwatch.laps.build().toArray(), tokens, null);
    } catch (RuntimeException e) {
      return new Trial(new long[0], 0, Objects.requireNonNullElse(e.getMessage(), e.toString()));
    }
  }

  private static final class Stopwatch {
    private final LongSupplier nanoClock;
    private final LongStream.Builder laps = LongStream.builder();
    private long last;

    Stopwatch(LongSupplier nanoClock) {
      this.nanoClock = nanoClock;
      last = nanoClock.getAsLong();
    }

    void lap() {
      long now = nanoClock.getAsLong();
      laps.add(now - last);
      last = now;
    }
  }
}
