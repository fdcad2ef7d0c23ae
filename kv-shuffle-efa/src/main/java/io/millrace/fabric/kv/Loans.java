package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvMemory;
import io.millrace.fabric.kv.PortMessage.Borrow;
import io.millrace.fabric.kv.PortMessage.Elsewhere;
import io.millrace.fabric.kv.PortMessage.Lent;
import io.millrace.fabric.kv.PortMessage.Recall;
import io.millrace.fabric.kv.PortMessage.Refused;
import io.millrace.fabric.link.Address;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.link.Link;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Lends a GPU pool to peers on this host. CUDA forbids freeing memory that another process has
 * mapped, so each loan is recalled before the port closes. A loan ends with its link.
 */
final class Loans {
  private static final Map<Address, KvMemory.Cuda> IN_THIS_PROCESS = new ConcurrentHashMap<>();

  private final Endpoint endpoint;
  private final Pool.Staged pool;
  private final Map<Link, CompletableFuture<Void>> returns = new HashMap<>();
  private boolean recalled;

  Loans(Endpoint endpoint, Pool.Staged pool) {
    this.endpoint = endpoint;
    this.pool = pool;
    IN_THIS_PROCESS.put(endpoint.address(), pool.memory());
  }

  /** The pool of the port at this address, if that port is in this process. */
  static KvMemory.@Nullable Cuda neighbour(Address port) {
    return IN_THIS_PROCESS.get(port);
  }

  void lend(Link link, Borrow request) {
    if (recalled) {
      link.close("the port is closing");
    } else if (!request.host().equals(pool.host())) {
      link.tell(new Elsewhere().encode());
    } else {
      returns.putIfAbsent(link, new CompletableFuture<>());
      if (request.sameProcess()) {
        link.tell(new Lent(new byte[0]).encode());
      } else {
        pool.outbound().copy(() -> export(link));
      }
    }
  }

  void ended(Link link) {
    CompletableFuture<Void> returned = returns.remove(link);
    if (returned != null) {
      returned.complete(null);
    }
  }

  /** Asks every borrower to unmap the pool. Completes when all have, or are gone. */
  CompletableFuture<Void> recall() {
    recalled = true;
    var all = CompletableFuture.allOf(returns.values().toArray(CompletableFuture<?>[]::new));
    List.copyOf(returns.keySet()).forEach(link -> link.tell(new Recall().encode()));
    return all;
  }

  /** Hides the pool from the ports of this process. Any thread may call this. */
  void withdraw() {
    IN_THIS_PROCESS.remove(endpoint.address());
  }

  /** Runs on the copying thread. */
  private void export(Link link) {
    try {
      var lent = new Lent(pool.memory().ipcHandle());
      endpoint.execute(() -> link.tell(lent.encode()));
    } catch (RuntimeException e) {
      endpoint.execute(() -> link.tell(new Refused(String.valueOf(e.getMessage())).encode()));
    }
  }
}
