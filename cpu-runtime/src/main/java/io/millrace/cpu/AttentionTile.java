package io.millrace.cpu;

import static io.millrace.cpu.KvPool.PAGE_TOKENS;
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
 * Attention's two products, for four queries and two vectors at a time. Arithmetic bounds them on
 * prompts, and memory on single tokens.
 */
final class AttentionTile {
  static final int QUERIES = 4;
  static final int SPAN = 2 * LANES;

  /** A span of the values' columns: where it starts in page 0, and how to reach other tokens. */
  record Values(long address, long tokenBytes, int[] table, long pageBytes) {}

  private AttentionTile() {}

  /**
   * Multiplies queries, stored by column, by two vectors of tokens. Writes a row for each query.
   */
  static void score(long queries, int width, long keysA, long keysB, long to, long stride) {
    long q = bounded(queries);
    long fromA = bounded(keysA);
    long fromB = bounded(keysB);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    FloatVector b0 = zero, b1 = zero, b2 = zero, b3 = zero;
    for (int column = 0; column < width; column++) {
      long key = column * FLOAT * PAGE_TOKENS;
      long query = column * FLOAT * QUERIES;
      FloatVector a = FloatVector.fromMemorySegment(FLOATS, ALL, fromA + key, ORDER);
      FloatVector b = FloatVector.fromMemorySegment(FLOATS, ALL, fromB + key, ORDER);
      FloatVector w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, q + query));
      a0 = w.fma(a, a0);
      b0 = w.fma(b, b0);
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, q + query + FLOAT));
      a1 = w.fma(a, a1);
      b1 = w.fma(b, b1);
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, q + query + 2 * FLOAT));
      a2 = w.fma(a, a2);
      b2 = w.fma(b, b2);
      w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, q + query + 3 * FLOAT));
      a3 = w.fma(a, a3);
      b3 = w.fma(b, b3);
      inOrder();
    }
    a0.intoMemorySegment(ALL, bounded(to), ORDER);
    b0.intoMemorySegment(ALL, bounded(to) + VECTOR, ORDER);
    a1.intoMemorySegment(ALL, bounded(to + stride), ORDER);
    b1.intoMemorySegment(ALL, bounded(to + stride) + VECTOR, ORDER);
    a2.intoMemorySegment(ALL, bounded(to + 2 * stride), ORDER);
    b2.intoMemorySegment(ALL, bounded(to + 2 * stride) + VECTOR, ORDER);
    a3.intoMemorySegment(ALL, bounded(to + 3 * stride), ORDER);
    b3.intoMemorySegment(ALL, bounded(to + 3 * stride) + VECTOR, ORDER);
  }

  /** Sums the values of the first {@code context} tokens by each row of weights. */
  static void mix(Rows weights, int context, Values values, Rows to) {
    long row0 = bounded(weights.row(0));
    long row1 = bounded(weights.row(1));
    long row2 = bounded(weights.row(2));
    long row3 = bounded(weights.row(3));
    long tokenBytes = values.tokenBytes();
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    FloatVector b0 = zero, b1 = zero, b2 = zero, b3 = zero;
    for (int start = 0; start < context; start += PAGE_TOKENS) {
      long value = values.address() + values.table()[start / PAGE_TOKENS] * values.pageBytes();
      int end = Math.min(start + PAGE_TOKENS, context);
      for (int token = start; token < end; token++, value += tokenBytes) {
        long at = (token & Integer.MAX_VALUE) * FLOAT;
        FloatVector a = FloatVector.fromMemorySegment(FLOATS, ALL, bounded(value), ORDER);
        FloatVector b = FloatVector.fromMemorySegment(FLOATS, ALL, bounded(value) + VECTOR, ORDER);
        FloatVector w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row0 + at));
        a0 = w.fma(a, a0);
        b0 = w.fma(b, b0);
        w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row1 + at));
        a1 = w.fma(a, a1);
        b1 = w.fma(b, b1);
        w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row2 + at));
        a2 = w.fma(a, a2);
        b2 = w.fma(b, b2);
        w = FloatVector.broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, row3 + at));
        a3 = w.fma(a, a3);
        b3 = w.fma(b, b3);
        inOrder();
      }
    }
    a0.intoMemorySegment(ALL, bounded(to.row(0)), ORDER);
    b0.intoMemorySegment(ALL, bounded(to.row(0)) + VECTOR, ORDER);
    a1.intoMemorySegment(ALL, bounded(to.row(1)), ORDER);
    b1.intoMemorySegment(ALL, bounded(to.row(1)) + VECTOR, ORDER);
    a2.intoMemorySegment(ALL, bounded(to.row(2)), ORDER);
    b2.intoMemorySegment(ALL, bounded(to.row(2)) + VECTOR, ORDER);
    a3.intoMemorySegment(ALL, bounded(to.row(3)), ORDER);
    b3.intoMemorySegment(ALL, bounded(to.row(3)) + VECTOR, ORDER);
  }
}
