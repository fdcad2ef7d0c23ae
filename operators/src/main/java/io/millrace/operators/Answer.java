package io.millrace.operators;

import io.millrace.engine.Generation;
import io.millrace.kafka.Replies;
import io.millrace.kafka.ReplyTo;
import io.millrace.schemas.Deltas;
import io.millrace.schemas.Results;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.FinishReason;
import io.millrace.text.TextStream;
import io.millrace.text.Tokenizer;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Turns one request's tokens into its deltas and its result. The first token is like any other. */
final class Answer {
  /** What the answers of one worker share. */
  record Outlet(
      String model,
      Tokenizer tokenizer,
      Replies replies,
      WorkerMetrics metrics,
      Consumer<Outgoing> sink) {}

  private final Outlet outlet;
  private final Admitted request;
  private final Generation generation;
  private final ReplyTo to;
  private final TextStream stream;
  private final StringBuilder text = new StringBuilder();
  private final IntStream.Builder tokens = IntStream.builder();
  private int count;
  private long lastTokenNanos;

  Answer(Outlet outlet, Admitted request) {
    this.outlet = outlet;
    this.request = request;
    generation = request.generation();
    to = request.replyTo();
    stream =
        request.chat()
            ? new TextStream(outlet.tokenizer(), request.stops())
            : TextStream.continuing(outlet.tokenizer(), request.stops());
  }

  /** Takes the next token, and says whether the answer has ended. */
  boolean accept(int token) {
    measure();
    tokens.add(token);
    int position = count++;
    boolean endToken = generation.endTokens().contains(token);
    String piece = endToken ? "" : stream.accept(token);
    if (!stream.stopped() && !generation.endsWith(token, count)) {
      text.append(piece);
      send(Deltas.of(to.id(), promptTokens(), position, piece, token));
      return false;
    }
    piece += stream.flush();
    end(endToken || stream.stopped() ? FinishReason.stop : FinishReason.length, piece, token);
    return true;
  }

  boolean isEmpty() {
    return count == 0;
  }

  void cancel() {
    end(FinishReason.cancelled, stream.flush());
  }

  private void end(FinishReason reason, String piece, int... last) {
    String whole = text.append(piece).toString();
    send(Deltas.last(to.id(), promptTokens(), count - last.length, piece, reason, last));
    int[] all = tokens.build().toArray();
    var result = Results.finished(to.id(), outlet.model(), promptTokens(), whole, reason, all);
    outlet.sink().accept(Outgoing.of(outlet.replies().result(to, result)));
  }

  private void send(Delta delta) {
    if (request.stream()) {
      outlet.sink().accept(Outgoing.of(outlet.replies().delta(to, delta)));
    }
  }

  private int promptTokens() {
    return generation.prompt().length;
  }

  private void measure() {
    WorkerMetrics metrics = outlet.metrics();
    long now = System.nanoTime();
    if (count > 0) {
      metrics.timeBetweenTokens.observe((now - lastTokenNanos) / 1e9);
    } else {
      long waited = System.currentTimeMillis() - request.sentMillis();
      metrics.timeToFirstToken.observe(Math.max(0, waited) / 1e3);
    }
    lastTokenNanos = now;
    metrics.tokensGenerated.inc();
  }
}
