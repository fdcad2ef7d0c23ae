package io.millrace.fabric.link;

/**
 * Times a stream of operations: how long it has gone without progress, and when to try again after
 * {@code EAGAIN}. Retries slow down with the stall, so a dead peer costs next to no CPU.
 */
final class Pace {
  static final long NEVER = Long.MAX_VALUE;
  private static final long SHORTEST_PAUSE = 20_000;
  private static final long LONGEST_PAUSE = 100_000_000;

  private long lastProgress = System.nanoTime();
  private long retryAt = lastProgress;

  void progressed() {
    lastProgress = System.nanoTime();
    retryAt = lastProgress;
  }

  void refused(long now) {
    retryAt = now + pause(now);
  }

  boolean mayTry() {
    return System.nanoTime() - retryAt >= 0;
  }

  long stalledFor(long now) {
    return now - lastProgress;
  }

  /** How long to sleep when no event will announce progress. */
  long pause(long now) {
    return Math.clamp(stalledFor(now) / 8, SHORTEST_PAUSE, LONGEST_PAUSE);
  }
}
