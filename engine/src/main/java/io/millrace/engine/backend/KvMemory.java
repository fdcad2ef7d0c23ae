package io.millrace.engine.backend;

import java.lang.foreign.MemorySegment;

/** A runner's KV pages, end to end, as a transport sees them. Valid until the runner closes. */
public sealed interface KvMemory {
  KvLayout layout();

  /** The pool's address and size. On a device, the host must not read through it. */
  MemorySegment pool();

  record Host(KvLayout layout, MemorySegment pool) implements KvMemory {}

  /** A pool in one {@code cudaMalloc} block. Copies block, but do not wait for running steps. */
  non-sealed interface Cuda extends KvMemory {
    int device();

    /** Pinned host memory, freed with the runner. */
    MemorySegment allocatePinned(long bytes);

    /** Fills {@code pinned} from the pool, starting at byte {@code offset}. */
    void copyOut(long offset, MemorySegment pinned);

    /** Writes all of {@code pinned} into the pool, starting at byte {@code offset}. */
    void copyIn(MemorySegment pinned, long offset);
  }
}
