package io.millrace.engine;

import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.engine.backend.Runner;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A scheduler and a runner on a thread of their own. Any thread may give it commands. */
public final class Engine implements AutoCloseable {
  private final Limits limits;
  private final EngineStats stats = new EngineStats();
  private final Scheduler scheduler;
  private final Consumer<List<Event>> listener;
  private final BlockingQueue<Runnable> commands = new LinkedBlockingQueue<>();
  private final CompletableFuture<KvMemory> opened = new CompletableFuture<>();
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private boolean closing;

  private Engine(LoadedModel model, Limits limits, int pages, Consumer<List<Event>> listener) {
    this.limits = limits;
    this.scheduler = new Scheduler(model.kvLayout(), limits, pages, stats);
    this.listener = listener;
  }

  /**
   * Returns once the engine can run.
   *
   * @param pages enough for one sequence of the longest context, at least
   * @param listener takes each step's events on the engine's thread, and must not block
   */
  public static Engine start(
      LoadedModel model, Limits limits, int pages, Consumer<List<Event>> listener) {
    var engine = new Engine(model, limits, pages, listener);
    Thread.ofPlatform().name("millrace-engine").daemon().start(() -> engine.run(model, pages));
    try {
      engine.opened.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
    return engine;
  }

  /** Valid until the engine is closed, even if it fails. */
  public KvMemory kv() {
    return opened.join();
  }

  public EngineStats stats() {
    return stats;
  }

  /**
   * Queues a generation under a ticket that no live one has.
   *
   * @param restored whether an earlier attempt of the job had admitted it
   */
  public void submit(long ticket, Generation generation, Part part, boolean restored) {
    int prompt = generation.prompt().length;
    if (prompt < 1
        || generation.maxTokens() < 1
        || generation.maxTokens() > limits.contextTokens() - prompt) {
      throw new IllegalArgumentException(
          "%d prompt tokens and %d new ones do not suit a context of %d"
              .formatted(prompt, generation.maxTokens(), limits.contextTokens()));
    }
    commands.add(() -> scheduler.add(ticket, generation, part, restored));
  }

  /**
   * Starts decoding a sequence that was {@link Event.Reserved}.
   *
   * @param loss why its pages do not hold the prompt's KV, or null if they do
   */
  public void resume(long ticket, int firstToken, @Nullable Recomputation loss) {
    commands.add(() -> scheduler.resume(ticket, firstToken, loss));
  }

  /** Drops a sequence, if it is still live, and frees its pages. A few events may yet follow. */
  public void release(long ticket) {
    commands.add(() -> scheduler.release(ticket));
  }

  @Override
  public void close() {
    commands.add(() -> closing = true);
    stopped.join();
  }

  private void run(LoadedModel model, int pages) {
    try (Runner runner = model.open(limits, pages)) {
      opened.complete(runner.kv());
      try {
        loop(runner);
      } catch (RuntimeException | Error e) {
        listener.accept(List.of(new Event.Failed(e)));
        // A transport may still touch the pages, so they stay until the owner closes the engine.
        while (!closing) {
          commands.take().run();
        }
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      opened.completeExceptionally(e);
    } finally {
      stopped.complete(null);
    }
  }

  /** Submits each step before it waits for the one before, so the device never waits for us. */
  private void loop(Runner runner) throws InterruptedException {
    var inFlight = new Step();
    while (!closing) {
      for (Runnable command; (command = commands.poll()) != null; ) {
        command.run();
      }
      Step next = scheduler.plan();
      if (!next.slices.isEmpty()) {
        runner.submit(next.slices);
      }
      stats.publish(scheduler.occupancy());
      var events = new ArrayList<Event>();
      if (!inFlight.slices.isEmpty()) {
        events.addAll(scheduler.complete(inFlight, runner.collect()));
        stats.publish(scheduler.occupancy());
      }
      events.addAll(scheduler.reservations(next));
      if (!events.isEmpty()) {
        listener.accept(events);
      }
      if (inFlight.slices.isEmpty() && next.isEmpty() && !closing) {
        commands.take().run();
      }
      inFlight = next;
    }
  }
}
