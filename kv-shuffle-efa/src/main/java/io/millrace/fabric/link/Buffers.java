package io.millrace.fabric.link;

import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Region;
import java.util.ArrayDeque;
import java.util.Deque;

/** Registered buffers of one frame each. It grows, so that one stuck peer starves no other. */
final class Buffers {
  private static final int GROWTH = 32;

  private final Domain domain;
  private final Deque<Region> free = new ArrayDeque<>();

  Buffers(Domain domain) {
    this.domain = domain;
  }

  Region take() {
    if (free.isEmpty()) {
      long bytes = domain.provider().maxSendBytes();
      Region block = domain.allocate(GROWTH * bytes);
      for (int i = 0; i < GROWTH; i++) {
        free.add(block.slice(i * bytes, bytes));
      }
    }
    return free.pop();
  }

  void give(Region buffer) {
    free.push(buffer);
  }
}
