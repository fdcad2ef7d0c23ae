package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FEW_REGISTERS;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.LANES;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.VECTOR;
import static io.millrace.cpu.Memory.bounded;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.invoke.VarHandle.acquireFence;
import static jdk.incubator.vector.FloatVector.broadcast;
import static jdk.incubator.vector.FloatVector.fromMemorySegment;

import jdk.incubator.vector.FloatVector;

/**
 * The kernel of prompts and batches: six rows of weights times two vectors of tokens. Arithmetic
 * bounds it, but only just: its sums and operands fill AVX2's registers, and it needs its rows at
 * constant distances so that their addresses cost no instructions.
 */
final class Tile {
  static final int ROWS = 6;
  static final int TOKENS = 2 * LANES;

  /** The most columns of one call. */
  static final int COLUMNS = 1024;

  /** Between rows of weights. The extra cache line keeps them in different cache sets. */
  static final long ROW_BYTES = COLUMNS * FLOAT + 64;

  /** Between the columns of inputs, and between the rows of sums. */
  static final long TOKENS_BYTES = TOKENS * FLOAT;

  private Tile() {}

  /**
   * Adds the products to {@code sums}. Java cannot prefetch, so meanwhile it reads through the
   * weights that come next, which then need not wait for memory.
   *
   * @param ahead the start of {@code ROWS × columns} 16-bit numbers, or half as many floats
   */
  static void multiply(long weights, int columns, long inputs, long sums, long ahead) {
    long rows = bounded(weights);
    long x = bounded(inputs);
    long to = bounded(sums);
    long next = bounded(ahead);

    int touched = 0;
    FloatVector a0 = fromMemorySegment(FLOATS, ALL, to, ORDER);
    FloatVector b0 = fromMemorySegment(FLOATS, ALL, to + VECTOR, ORDER);
    FloatVector a1 = fromMemorySegment(FLOATS, ALL, to + 2L * VECTOR, ORDER);
    FloatVector b1 = fromMemorySegment(FLOATS, ALL, to + 3L * VECTOR, ORDER);
    FloatVector a2 = fromMemorySegment(FLOATS, ALL, to + 4L * VECTOR, ORDER);
    FloatVector b2 = fromMemorySegment(FLOATS, ALL, to + 5L * VECTOR, ORDER);
    FloatVector a3 = fromMemorySegment(FLOATS, ALL, to + 6L * VECTOR, ORDER);
    FloatVector b3 = fromMemorySegment(FLOATS, ALL, to + 7L * VECTOR, ORDER);
    FloatVector a4 = fromMemorySegment(FLOATS, ALL, to + 8L * VECTOR, ORDER);
    FloatVector b4 = fromMemorySegment(FLOATS, ALL, to + 9L * VECTOR, ORDER);
    FloatVector a5 = fromMemorySegment(FLOATS, ALL, to + 10L * VECTOR, ORDER);
    FloatVector b5 = fromMemorySegment(FLOATS, ALL, to + 11L * VECTOR, ORDER);
    for (int at = 0, end = columns * Float.BYTES; at < end; at += Float.BYTES) {
      touched |= ALL.get(JAVA_INT_UNALIGNED, next + (long) at * (ROWS / 2));
      FloatVector a = fromMemorySegment(FLOATS, ALL, x + (long) at * TOKENS, ORDER);
      FloatVector b = fromMemorySegment(FLOATS, ALL, x + (long) at * TOKENS + VECTOR, ORDER);
      FloatVector w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at));
      a0 = w.fma(a, a0);
      b0 = w.fma(b, b0);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at + ROW_BYTES));
      a1 = w.fma(a, a1);
      b1 = w.fma(b, b1);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at + 2L * ROW_BYTES));
      a2 = w.fma(a, a2);
      b2 = w.fma(b, b2);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at + 3L * ROW_BYTES));
      a3 = w.fma(a, a3);
      b3 = w.fma(b, b3);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at + 4L * ROW_BYTES));
      a4 = w.fma(a, a4);
      b4 = w.fma(b, b4);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      w = broadcast(FLOATS, ALL.get(JAVA_FLOAT_UNALIGNED, rows + at + 5L * ROW_BYTES));
      a5 = w.fma(a, a5);
      b5 = w.fma(b, b5);
      if (FEW_REGISTERS) {
        acquireFence();
      }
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
    Memory.setInt(
        rows + COLUMNS * FLOAT, touched); // Unused reads would be removed. This is padding.
  }
}
