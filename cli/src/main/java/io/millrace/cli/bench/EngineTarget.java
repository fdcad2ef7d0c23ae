package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import io.millrace.engine.Engine;
import io.millrace.engine.Event;
import io.millrace.engine.Generation;
import io.millrace.engine.Part;
import io.millrace.engine.backend.Sampling;
import io.millrace.job.JobSettings;
import io.millrace.operators.Seat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** One worker's engine with nothing around it: no HTTP, Kafka, Flink or text. */
final class EngineTarget implements Target {
  private record Stream(AtomicInteger left, Runnable onToken, CompletableFuture<Void> ended) {}

  private final Map<Long, Stream> streams = new ConcurrentHashMap<>();
  private final AtomicLong tickets = new AtomicLong();
  private final CompletableFuture<Void> failure = new CompletableFuture<>();
  private final Seat seat;
  private final Engine engine;
  private final String description;

  EngineTarget(JobSettings settings) {
    seat = Seat.take(settings.worker().device(), List.of());
    description =
        "%s on %s, the engine alone"
            .formatted(settings.model().name(), seat.load(settings.model()).deviceName());
    engine =
        seat.startEngine(settings.model(), settings.worker(), events -> events.forEach(this::hear));
  }

  @Override
  public String describe() {
    return description;
  }

  @Override
  public int stream(int[] prompt, int outputTokens, Runnable onToken) {
    long ticket = tickets.getAndIncrement();
    var stream = new Stream(new AtomicInteger(outputTokens), onToken, new CompletableFuture<>());
    streams.put(ticket, stream);
    try {
      var generation = new Generation(prompt, outputTokens, Sampling.GREEDY, Set.of(), false, "");
      engine.submit(ticket, generation, Part.WHOLE, false);
      CompletableFuture.anyOf(stream.ended(), failure).join();
      return outputTokens;
    } finally {
      streams.remove(ticket);
    }
  }

  private void hear(Event event) {
    if (event instanceof Event.Failed(Throwable cause)) {
      failure.completeExceptionally(new CommandException("The engine failed: " + cause));
    } else if (event instanceof Event.Token token && streams.containsKey(token.ticket())) {
      Stream stream = streams.get(token.ticket());
      stream.onToken().run();
      if (stream.left().decrementAndGet() == 0) {
        stream.ended().complete(null);
      }
    }
  }

  @Override
  public void close() {
    engine.close();
    seat.close();
  }
}
