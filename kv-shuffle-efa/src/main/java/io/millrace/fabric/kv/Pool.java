package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Region;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A port's own pages, and how the fabric reaches them. */
sealed interface Pool {
  KvMemory memory();

  /** The fabric reads and writes the pages themselves. */
  record Direct(KvMemory memory, Region region) implements Pool {}

  /**
   * The pages are on a GPU that the fabric cannot reach. Peers on this host map them, and for
   * others they pass through pinned memory.
   *
   * @param host equal for the pools of one machine
   */
  record Staged(KvMemory.Cuda memory, String host, Ring outbound, Ring inbound) implements Pool {
    private static final Logger LOG = LoggerFactory.getLogger(Pool.class);
    private static final Set<String> LOGGED_REASONS = ConcurrentHashMap.newKeySet();

    /** Two rings, so that ports that pull from each other cannot deadlock on slots. */
    static Staged open(Domain domain, KvMemory.Cuda memory, String host, String reason) {
      if (LOGGED_REASONS.add(reason)) {
        LOG.info("KV pages for other hosts are staged through pinned memory: {}", reason);
      }
      MemorySegment pinned = memory.allocatePinned(2 * Ring.BYTES);
      Region region = domain.register(pinned);
      return new Staged(
          memory,
          host,
          new Ring("millrace-kv-out", region.slice(0, Ring.BYTES)),
          new Ring("millrace-kv-in", region.slice(Ring.BYTES, Ring.BYTES)));
    }
  }

  static Pool register(Domain domain, KvMemory memory, Supplier<String> host) {
    if (!(memory instanceof KvMemory.Cuda cuda)) {
      return new Direct(memory, domain.register(memory.pool()));
    }
    try {
      return new Direct(cuda, domain.registerCuda(cuda.pool(), cuda.device()));
    } catch (TransportException e) {
      return Staged.open(domain, cuda, host.get(), String.valueOf(e.getMessage()));
    }
  }

  default String path() {
    return switch (this) {
      case Direct direct -> direct.memory instanceof KvMemory.Cuda ? "gpu-direct" : "host";
      case Staged _ -> "staged";
    };
  }

  default PoolAddress address() {
    KvLayout layout = memory().layout();
    Region.@Nullable Remote start = this instanceof Direct direct ? direct.region.remote() : null;
    return new PoolAddress(
        PoolAddress.describe(layout), memory().pool().byteSize() / layout.pageBytes(), start);
  }
}
