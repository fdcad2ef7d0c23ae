package io.millrace.cpu;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.millrace.engine.backend.DeviceException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Zeroed memory that becomes resident only as it is written. An arena's own is touched at once. */
final class LazyMemory {
  private static final long ALIGNMENT = 4096;
  private static final MethodHandle CALLOC =
      link("calloc", FunctionDescriptor.of(ADDRESS, JAVA_LONG, JAVA_LONG));
  private static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(ADDRESS));

  private LazyMemory() {}

  /** Freed when {@code owner} closes. */
  static MemorySegment allocate(long bytes, Arena owner) {
    MemorySegment block = calloc(bytes + ALIGNMENT);
    if (block.address() == 0) {
      throw new DeviceException(
          "The system refused %d MiB of memory; free some, or lower --kv-cache-tokens"
              .formatted(bytes >> 20));
    }
    return block
        .reinterpret(bytes + ALIGNMENT, owner, LazyMemory::free)
        .asSlice(Math.floorMod(-block.address(), ALIGNMENT), bytes);
  }

  private static MemorySegment calloc(long bytes) {
    try {
      return (MemorySegment) CALLOC.invokeExact(1L, bytes);
    } catch (Throwable e) {
      throw new LinkageError("calloc", e);
    }
  }

  private static void free(MemorySegment block) {
    try {
      FREE.invokeExact(block);
    } catch (Throwable e) {
      throw new LinkageError("free", e);
    }
  }

  private static MethodHandle link(String name, FunctionDescriptor signature) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
  }
}
