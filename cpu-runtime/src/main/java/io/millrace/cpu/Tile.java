package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.LANES;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.VECTOR;
import static io.millrace.cpu.Memory.bounded;
import static io.millrace.cpu.Memory.inOrder;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import jdk.incubator.vector.FloatVector;

/**
 * The kernel of prompts and batches: six rows of weights times two vectors of tokens. Its twelve
 * sums and their operands fit AVX2's sixteen registers, so arithmetic bounds it.
 */
final class Tile {
  static final int ROWS = 6;
  static final int TOKENS = 2 * LANES;
  static final long COLUMN_BYTES = TOKENS * FLOAT;

  private Tile() {}

  /**
   * Reads {@code rows} rows of floats, at most {@link #ROWS}.
   *
   * @param inputs the inputs by column, then token
   * @param sums receives the outputs by row, then token
   */
  static void multiply(long weights, int rows, int columns, long inputs, long sums) {
    long x = bounded(inputs);
    long to = bounded(sums);
    long stride = columns * FLOAT;
    long row0 = bounded(weights);
    long row1 = bounded(weights + Math.min(1, rows - 1) * stride);
    long row2 = bounded(weights + Math.min(2, rows - 1) * stride);
    long row3 = bounded(weights + Math.min(3, rows - 1) * stride);
    long row4 = bounded(weights + Math.min(4, rows - 1) * stride);
    long row5 = bounded(weights + Math.min(5, rows - 1) * stride);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector a0 = zero, a1 = zero, a2 = zero, a3 = zero, a4 = zero, a5 = zero;
    FloatVector b0 = zero, b1 = zero, b2 = zero, b3 = zero, b4 = zero, b5 = zero;
    for (int at = 0, end = columns * Float.BYTES; at < end; at += Float.BYTES) {
      FloatVector a = FloatVector.fromMemorySegment(FLOATS, ALL, x + (long) at * TOKENS, ORDER);
      FloatVector b =
          FloatVector.fromMemorySegment(FLOATS, ALL, x + VECTOR + (long) at * TOKENS, ORDER);
      FloatVector w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row0 + at));
      a0 = w.fma(a, a0);
      b0 = w.fma(b, b0);
      inOrder();
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row1 + at));
      a1 = w.fma(a, a1);
      b1 = w.fma(b, b1);
      inOrder();
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row2 + at));
      a2 = w.fma(a, a2);
      b2 = w.fma(b, b2);
      inOrder();
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row3 + at));
      a3 = w.fma(a, a3);
      b3 = w.fma(b, b3);
      inOrder();
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row4 + at));
      a4 = w.fma(a, a4);
      b4 = w.fma(b, b4);
      inOrder();
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row5 + at));
      a5 = w.fma(a, a5);
      b5 = w.fma(b, b5);
      inOrder();
    }
    a0.intoMemorySegment(ALL, to, ORDER);
    b0.intoMemorySegment(ALL, to + VECTOR, ORDER);
    a1.intoMemorySegment(ALL, to + 2L * VECTOR, ORDER);
    b1.intoMemorySegment(ALL, to + 3L * VECTOR, ORDER);
    a2.intoMemorySegment(ALL, to + 4L * VECTOR, ORDER);
    b2.intoMemorySegment(ALL, to + 5L * VECTOR, ORDER);
    a3.intoMemorySegment(ALL, to + 6L * VECTOR, ORDER);
    b3.intoMemorySegment(ALL, to + 7L * VECTOR, ORDER);
    a4.intoMemorySegment(ALL, to + 8L * VECTOR, ORDER);
    b4.intoMemorySegment(ALL, to + 9L * VECTOR, ORDER);
    a5.intoMemorySegment(ALL, to + 10L * VECTOR, ORDER);
    b5.intoMemorySegment(ALL, to + 11L * VECTOR, ORDER);
  }
}
