package io.millrace.operators;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * The finished prompts whose pages prefill holds. A decode worker renews all of its leases at once,
 * so they expire when it has gone quiet, and not when it is merely full.
 */
final class Leases {
  private record Lease(int decode, long renewedNanos) {}

  private final Duration term;
  private final LongSupplier nanos;
  private final Map<Long, Lease> held = new HashMap<>();

  Leases(Duration term, LongSupplier nanos) {
    this.term = term;
    this.nanos = nanos;
  }

  void grant(long ticket, int decode) {
    held.put(ticket, new Lease(decode, nanos.getAsLong()));
  }

  void renew(int decode) {
    var renewed = new Lease(decode, nanos.getAsLong());
    held.replaceAll((_, lease) -> lease.decode() == decode ? renewed : lease);
  }

  /** Ends a lease, and says whether it had held until now. */
  boolean end(long ticket) {
    return held.remove(ticket) != null;
  }

  /** Ends the leases whose term is over, and gives their tickets. */
  List<Long> expire() {
    long now = nanos.getAsLong();
    List<Long> expired =
        held.entrySet().stream()
            .filter(entry -> now - entry.getValue().renewedNanos() > term.toNanos())
            .map(Map.Entry::getKey)
            .toList();
    expired.forEach(held::remove);
    return expired;
  }
}
