package io.millrace.fabric.kv;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.KvMemory;
import io.millrace.model.Precision;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** A pool whose every word says where it belongs. It can pose as host memory or as a GPU's. */
final class Pages {
  final KvLayout layout;
  final MemorySegment bytes;
  final List<MemorySegment> pinned = new CopyOnWriteArrayList<>();

  /** Runs at the start of every copy to or from the "GPU". */
  volatile Runnable beforeCopy = () -> {};

  /** Pages have {@code kib} KiB each, and start as zeros. */
  Pages(int count, int kib) {
    layout = new KvLayout("a/b, c:é", Precision.BF16, "layer-head-token", 16, kib, 1, 16);
    bytes = Arena.ofAuto().allocate(count * layout.pageBytes(), Long.BYTES);
  }

  static int[] range(int from, int to) {
    return IntStream.range(from, to).toArray();
  }

  Pages filled() {
    for (long at = 0; at < bytes.byteSize(); at += Long.BYTES) {
      bytes.set(JAVA_LONG, at, ~at);
    }
    return this;
  }

  /** Checks that these local pages hold those of a filled pool, and that the rest are zeros. */
  void assertHoldsOnly(int[] remote, int[] local) {
    long size = layout.pageBytes();
    int[] source = new int[(int) (bytes.byteSize() / size)];
    for (int i = 0; i < local.length; i++) {
      source[local[i]] = remote[i] + 1;
    }
    for (int page = 0; page < source.length; page++) {
      for (long at = 0; at < size; at += Long.BYTES) {
        long expected = source[page] == 0 ? 0 : ~((source[page] - 1) * size + at);
        long actual = bytes.get(JAVA_LONG, page * size + at);
        if (actual != expected) {
          assertThat(actual).as("page %d, byte %d", page, at).isEqualTo(expected);
        }
      }
    }
  }

  KvMemory as(String path) {
    return path.equals("host") ? new KvMemory.Host(layout, bytes) : new Gpu();
  }

  private final class Gpu implements KvMemory.Cuda {
    @Override
    public KvLayout layout() {
      return layout;
    }

    /** Java refuses to read this, and the kernel finds nothing at its address. */
    @Override
    public MemorySegment pool() {
      try (Arena gone = Arena.ofShared()) {
        return MemorySegment.ofAddress(1L << 60).reinterpret(bytes.byteSize(), gone, null);
      }
    }

    @Override
    public int device() {
      return 0;
    }

    @Override
    public MemorySegment allocatePinned(long size) {
      pinned.add(Arena.ofAuto().allocate(size));
      return pinned.getLast();
    }

    @Override
    public void copyOut(long offset, MemorySegment target) {
      beginCopy(target);
      target.copyFrom(bytes.asSlice(offset, target.byteSize()));
    }

    @Override
    public void copyIn(MemorySegment source, long offset) {
      beginCopy(source);
      bytes.asSlice(offset, source.byteSize()).copyFrom(source);
    }

    private void beginCopy(MemorySegment host) {
      if (pinned.stream().allMatch(block -> block.asOverlappingSlice(host).isEmpty())) {
        throw new IllegalArgumentException("the memory is not pinned");
      }
      if (Thread.currentThread().getName().equals("millrace-port")) {
        throw new IllegalStateException("a copy would block the polling thread");
      }
      beforeCopy.run();
    }
  }
}
