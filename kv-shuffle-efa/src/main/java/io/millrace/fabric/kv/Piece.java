package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvMemory.Span;
import java.util.ArrayList;
import java.util.List;

/** A part of a pull that moves as one, and fits a staging slot. */
record Piece(List<Run> runs) {
  static final long MAX_BYTES = 2 << 20;
  static final int MAX_RUNS = 16;

  /** Bytes that are adjacent in both pools. {@code packed} is their offset in the piece. */
  record Run(long remote, long local, long packed, long bytes) {}

  static List<Piece> cut(List<Span> spans) {
    List<Piece> pieces = new ArrayList<>();
    List<Run> runs = new ArrayList<>();
    long packed = 0;
    for (Span span : spans) {
      long done = 0;
      while (done < span.bytes()) {
        long bytes = Math.min(span.bytes() - done, MAX_BYTES - packed);
        runs.add(new Run(span.from() + done, span.to() + done, packed, bytes));
        done += bytes;
        packed += bytes;
        if (packed == MAX_BYTES || runs.size() == MAX_RUNS) {
          pieces.add(new Piece(List.copyOf(runs)));
          runs.clear();
          packed = 0;
        }
      }
    }
    if (!runs.isEmpty()) {
      pieces.add(new Piece(List.copyOf(runs)));
    }
    return pieces;
  }

  long bytes() {
    return runs.getLast().packed + runs.getLast().bytes;
  }
}
