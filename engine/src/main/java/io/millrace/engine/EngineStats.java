package io.millrace.engine;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/** An engine's counters. Its thread writes them, and any thread may read them. */
public final class EngineStats {
  private final AtomicLong prefillPromptTokens = new AtomicLong();
  private final AtomicLong decodePromptTokens = new AtomicLong();
  private final AtomicLongArray recomputed = new AtomicLongArray(Recomputation.values().length);
  private final AtomicLong preemptions = new AtomicLong();
  private volatile Occupancy occupancy = new Occupancy(0, 0, 0);

  public record Occupancy(int running, int waiting, int pagesInUse) {}

  /** Prompt tokens computed before their first token was sampled. */
  public long prefillPromptTokens() {
    return prefillPromptTokens.get();
  }

  /** Prompt tokens computed after their first token was sampled. Zero when all goes well. */
  public long decodePromptTokens() {
    return decodePromptTokens.get();
  }

  @SuppressWarnings("EnumOrdinal") // Never stored.
  public long recomputedTokens(Recomputation cause) {
    return recomputed.get(cause.ordinal());
  }

  public long preemptions() {
    return preemptions.get();
  }

  public Occupancy occupancy() {
    return occupancy;
  }

  void countPromptTokens(boolean decoding, int tokens) {
    (decoding ? decodePromptTokens : prefillPromptTokens).addAndGet(tokens);
  }

  @SuppressWarnings("EnumOrdinal")
  void countRecomputed(Recomputation cause, int tokens) {
    recomputed.addAndGet(cause.ordinal(), tokens);
  }

  void countPreemption() {
    preemptions.incrementAndGet();
  }

  void publish(Occupancy now) {
    occupancy = now;
  }
}
