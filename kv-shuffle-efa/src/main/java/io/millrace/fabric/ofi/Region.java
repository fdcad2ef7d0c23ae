package io.millrace.fabric.ofi;

import java.lang.foreign.MemorySegment;

/**
 * Registered memory, or a slice of it.
 *
 * @param descriptor names the registration in local operations
 * @param remote names the first byte to peers
 */
public record Region(MemorySegment memory, Access access, long descriptor, Remote remote) {
  /** A place in a peer's registered memory. */
  public record Remote(long address, long key) {
    public Remote plus(long bytes) {
      return new Remote(address + bytes, key);
    }
  }

  public Region slice(long offset, long bytes) {
    return new Region(memory.asSlice(offset, bytes), access, descriptor, remote.plus(offset));
  }

  public long bytes() {
    return memory.byteSize();
  }
}
