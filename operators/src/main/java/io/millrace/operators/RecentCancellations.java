package io.millrace.operators;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.LongSupplier;

/** Recent cancellations, kept since one can overtake a request that still waits in Kafka. */
final class RecentCancellations {
  static final Duration MEMORY = Duration.ofMinutes(10);
  static final int MOST = 100_000;

  private record Cancellation(long sentMillis, long heardNanos) {}

  private record Saved(String id, long sentMillis) {}

  private final LongSupplier nanos;
  private final SequencedMap<String, Cancellation> recent = new LinkedHashMap<>();

  RecentCancellations(LongSupplier nanos) {
    this.nanos = nanos;
  }

  void remember(String id, long sentMillis) {
    Cancellation earlier = recent.get(id);
    long latest = earlier == null ? sentMillis : Math.max(sentMillis, earlier.sentMillis());
    recent.putLast(id, new Cancellation(latest, nanos.getAsLong()));
    forgetOld();
  }

  /** Whether a request is cancelled. One that reuses the id of an earlier cancellation is not. */
  boolean cover(String id, long sentMillis) {
    forgetOld();
    Cancellation cancellation = recent.get(id);
    return cancellation != null && cancellation.sentMillis() >= sentMillis;
  }

  /** For a checkpoint: CBOR of each id and its timestamp, the oldest first. */
  List<byte[]> save() {
    forgetOld();
    return recent.entrySet().stream()
        .map(entry -> Cbor.write(new Saved(entry.getKey(), entry.getValue().sentMillis())))
        .toList();
  }

  void restore(byte[] bytes) {
    Saved saved = Cbor.read(bytes, Saved.class);
    remember(saved.id(), saved.sentMillis());
  }

  private void forgetOld() {
    long oldest = nanos.getAsLong() - MEMORY.toNanos();
    while (recent.size() > MOST
        || (!recent.isEmpty() && recent.firstEntry().getValue().heardNanos() - oldest < 0)) {
      recent.pollFirstEntry();
    }
  }
}
