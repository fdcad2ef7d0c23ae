package io.millrace.fabric.link;

import io.millrace.fabric.link.Frame.Kind;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;

/** Cuts a link's messages into numbered frames, and knows when all of a message has been sent. */
final class Outbox {
  private static final class Message {
    final Kind kind;
    final ByteBuffer rest;
    final CompletableFuture<Void> sent;
    int framesInFlight;
    boolean allPosted;

    Message(Kind kind, ByteBuffer bytes, CompletableFuture<Void> sent) {
      this.sent = sent;
      this.kind = kind;
      this.rest = bytes;
    }
  }

  private final long link;
  private final int maxPayload;
  private final Deque<Message> waiting = new ArrayDeque<>();
  private final Deque<Message> unfinished = new ArrayDeque<>();
  private int sequence;

  Outbox(long link, int maxFrameBytes, int firstSequence) {
    this.link = link;
    this.maxPayload = maxFrameBytes - Frame.HEADER_BYTES;
    this.sequence = firstSequence;
  }

  /** Only a message of the kind {@code LAST} may be longer than a frame. */
  void add(Kind kind, ByteBuffer bytes, CompletableFuture<Void> sent) {
    Message message = new Message(kind, bytes, sent);
    waiting.add(message);
    unfinished.add(message);
  }

  boolean hasFrame() {
    return !waiting.isEmpty();
  }

  /** The next frame. It stays the next until it is {@link #posted}. */
  Frame peek() {
    Message message = waiting.element();
    int length = Math.min(message.rest.remaining(), maxPayload);
    Kind kind = length < message.rest.remaining() ? Kind.PART : message.kind;
    return new Frame(kind, link, sequence, message.rest.slice(message.rest.position(), length));
  }

  /** Moves past the next frame, and returns what to run when its send has completed. */
  Runnable posted() {
    Message message = waiting.element();
    message.rest.position(message.rest.position() + Math.min(message.rest.remaining(), maxPayload));
    message.framesInFlight++;
    sequence++;
    if (!message.rest.hasRemaining()) {
      waiting.remove().allPosted = true;
    }
    return () -> {
      message.framesInFlight--;
      completeInOrder();
    };
  }

  /** Fails every unfinished message, and drops the frames that were not posted. */
  void fail(Throwable cause) {
    waiting.clear();
    while (!unfinished.isEmpty()) {
      unfinished.remove().sent.completeExceptionally(cause);
    }
  }

  private void completeInOrder() {
    while (!unfinished.isEmpty()
        && unfinished.element().allPosted
        && unfinished.element().framesInFlight == 0) {
      unfinished.remove().sent.complete(null);
    }
  }
}
