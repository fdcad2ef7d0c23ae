package io.millrace.gpu;

import java.util.stream.IntStream;

/** The row counts that graphs and products are prepared for. A batch is padded to the next one. */
final class Buckets {
  private Buckets() {}

  static int of(int rows) {
    int spacing = rows <= 2 ? 1 : rows <= 4 ? 4 : rows <= 32 ? 8 : 16;
    return Math.ceilDiv(rows, spacing) * spacing;
  }

  static int[] upTo(int rows) {
    return IntStream.rangeClosed(1, rows).map(Buckets::of).distinct().toArray();
  }
}
