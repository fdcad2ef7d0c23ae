package io.millrace.fabric.ofi;

import org.jspecify.annotations.Nullable;

/**
 * A libfabric endpoint with its own address vector and completion queue.
 *
 * <p>An operation that returns false met {@code EAGAIN}: poll, then try again. Once posted, it
 * holds its buffer and its context until it completes. Completions come in any order.
 */
public interface Queue extends AutoCloseable {
  int CONTEXT_BYTES = 64;

  /** How many operations may be posted and not yet polled. */
  int DEPTH = 1024;

  /** Takes what {@link #poll} finds. {@code bytes} has a meaning only for receives. */
  interface Completions {
    void completed(long context, int bytes, @Nullable String error);
  }

  /** The provider's address for this queue. */
  byte[] name();

  /** Makes a peer's queue known, and returns the number by which operations address it. */
  long insert(byte[] name);

  boolean receive(Region buffer, long context);

  boolean send(Region buffer, long peer, long context);

  boolean read(Region into, long peer, Region.Remote from, long context);

  /** Drives the provider, which serves peers' reads too. Returns whether anything completed. */
  boolean poll(Completions completions);

  /** A file descriptor that becomes readable when polling is due, or -1 if there is none. */
  int descriptor();

  /** Whether it is safe to sleep on the descriptor without polling again. */
  boolean maySleep();

  /** Abandons what is in flight. Afterwards no operation touches its buffer. */
  @Override
  void close();
}
