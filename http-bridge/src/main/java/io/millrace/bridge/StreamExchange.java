package io.millrace.bridge;

import io.millrace.bridge.Call.UsageReport;
import io.millrace.schemas.ApiException;
import io.millrace.schemas.Deltas;
import io.millrace.schemas.Json;
import io.millrace.schemas.Results;
import io.millrace.schemas.avro.Delta;
import io.millrace.schemas.avro.Usage;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.nio.charset.StandardCharsets;

/** Answers in server-sent events, one for each of the request's deltas. */
final class StreamExchange implements Exchange {
  /** About 20,000 tokens, on top of what the operating system buffers. */
  static final int MAX_UNREAD_BYTES = 4 << 20;

  private static final byte[] DATA = "data: ".getBytes(StandardCharsets.US_ASCII);
  private static final byte[] BLANK_LINE = {'\n', '\n'};
  private static final String DONE = "data: [DONE]\n\n";

  private final Answers answers;
  private final UsageReport usageReport;
  private final HttpServerResponse response;
  private boolean started;
  private int promptTokens;
  private int sentTokens;
  private long unreadBytes;

  StreamExchange(Answers answers, UsageReport usageReport, HttpServerResponse response) {
    this.answers = answers;
    this.usageReport = usageReport;
    this.response = response;
  }

  @Override
  public boolean accept(Object reply) {
    if (!(reply instanceof Delta delta)) {
      return false;
    }
    if (delta.getError() != null) {
      throw new ApiException(delta.getError());
    }
    if (delta.getPosition() == sentTokens) {
      send(delta);
    } else if (delta.getPosition() + delta.getTokenIds().size() > sentTokens) {
      throw HttpError.server(
          "stream_gap",
          "The job went on from token %d, but %d have been sent. Send the request again."
              .formatted(delta.getPosition(), sentTokens));
    } else if (delta.getFinishReason() != null) {
      // A replay after a restart ended sooner than the first attempt, and nothing more will come.
      send(Deltas.last(delta.getId(), promptTokens, sentTokens, "", delta.getFinishReason()));
    }
    return delta.getFinishReason() != null;
  }

  @Override
  public void fail(HttpError error) {
    if (!started) {
      error.sendTo(response);
    } else if (!response.closed()) {
      response.end(event(error::writeTo).appendString(DONE));
    }
  }

  private void send(Delta delta) {
    if (unreadBytes > MAX_UNREAD_BYTES) {
      throw HttpError.client(
          400,
          "slow_reader",
          "The client fell over %d bytes behind the stream.".formatted(MAX_UNREAD_BYTES));
    }
    boolean first = !started;
    if (first) {
      start(delta);
    }
    sentTokens += delta.getTokenIds().size();
    Usage usage =
        delta.getUsage() != null ? delta.getUsage() : Results.usage(promptTokens, sentTokens);
    Buffer events =
        event(
            answers.chunk(delta, first, usageReport == UsageReport.ON_EVERY_CHUNK ? usage : null));
    if (delta.getFinishReason() == null) {
      int size = events.length();
      unreadBytes += size;
      response.write(events).onComplete(_ -> unreadBytes -= size);
      return;
    }
    if (usageReport != UsageReport.NONE) {
      events.appendBuffer(event(answers.usageChunk(usage)));
    }
    response.end(events.appendString(DONE));
  }

  private void start(Delta first) {
    started = true;
    promptTokens = first.getPromptTokens() == null ? 0 : first.getPromptTokens();
    response
        .setChunked(true)
        .putHeader("Content-Type", "text/event-stream")
        .putHeader("Cache-Control", "no-cache");
  }

  private static Buffer event(Json.Content content) {
    byte[] json = Json.write(content);
    return Buffer.buffer(DATA.length + json.length + BLANK_LINE.length)
        .appendBytes(DATA)
        .appendBytes(json)
        .appendBytes(BLANK_LINE);
  }
}
