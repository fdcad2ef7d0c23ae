package io.millrace.cpu;

import static io.millrace.cpu.Bf16Matrix.UPPER;
import static io.millrace.cpu.Matrix.BLOCK;
import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FEW_REGISTERS;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.INTS;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.VECTOR;
import static io.millrace.cpu.Memory.bounded;
import static java.lang.invoke.VarHandle.acquireFence;
import static jdk.incubator.vector.FloatVector.fromMemorySegment;
import static jdk.incubator.vector.VectorOperators.ADD;
import static jdk.incubator.vector.VectorOperators.LSHL;

import io.millrace.model.Precision;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/**
 * The kernel of steps too small for a {@link Tile}, such as one with guesses: two rows of bf16
 * weights times four tokens. Arithmetic bounds it. The tokens' inputs alternate block by block, so
 * that one address serves them all.
 */
final class Grid {
  static final int TOKENS = 4;

  private Grid() {}

  static boolean suits(Matrix weight) {
    return weight.precision == Precision.BF16 && weight.blocked == weight.columns;
  }

  /** Where the kernel expects what {@link Matrix#slot} places at {@code slot}, in floats. */
  static int slot(int token, int slot) {
    return (slot & -BLOCK) * TOKENS + token * BLOCK + (slot & (BLOCK - 1));
  }

  /** Writes the two rows' sums for each token in turn. */
  static void multiply(long upperRow, long lowerRow, int columns, long inputs, long sums) {
    int blocks = columns / BLOCK;
    long row0 = bounded(upperRow);
    long row1 = bounded(lowerRow);
    long x0 = bounded(inputs);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector a0 = zero, a1 = zero, a2 = zero, a3 = zero;
    FloatVector b0 = zero, b1 = zero, b2 = zero, b3 = zero;
    for (int block = 0; block < blocks; block++) {
      // The mask lets the JIT drop bounds checks. Small changes here can make it spill a sum.
      long at = (long) (block & Integer.MAX_VALUE) * VECTOR;
      IntVector pairs0 = IntVector.fromMemorySegment(INTS, ALL, row0 + at, ORDER);
      IntVector pairs1 = IntVector.fromMemorySegment(INTS, ALL, row1 + at, ORDER);
      FloatVector upper = pairs0.lanewise(LSHL, 16).reinterpretAsFloats();
      FloatVector lower = pairs1.lanewise(LSHL, 16).reinterpretAsFloats();
      FloatVector x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at, ORDER);
      a0 = upper.fma(x, a0);
      b0 = lower.fma(x, b0);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 2L * VECTOR, ORDER);
      a1 = upper.fma(x, a1);
      b1 = lower.fma(x, b1);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 4L * VECTOR, ORDER);
      a2 = upper.fma(x, a2);
      b2 = lower.fma(x, b2);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 6L * VECTOR, ORDER);
      a3 = upper.fma(x, a3);
      b3 = lower.fma(x, b3);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      upper = pairs0.and(UPPER).reinterpretAsFloats();
      lower = pairs1.and(UPPER).reinterpretAsFloats();
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + VECTOR, ORDER);
      a0 = upper.fma(x, a0);
      b0 = lower.fma(x, b0);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 3L * VECTOR, ORDER);
      a1 = upper.fma(x, a1);
      b1 = lower.fma(x, b1);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 5L * VECTOR, ORDER);
      a2 = upper.fma(x, a2);
      b2 = lower.fma(x, b2);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      x = fromMemorySegment(FLOATS, ALL, x0 + 8 * at + 7L * VECTOR, ORDER);
      a3 = upper.fma(x, a3);
      b3 = lower.fma(x, b3);
      if (FEW_REGISTERS) {
        acquireFence();
      }
    }
    Memory.set(sums, a0.reduceLanes(ADD));
    Memory.set(sums + FLOAT, b0.reduceLanes(ADD));
    Memory.set(sums + 2 * FLOAT, a1.reduceLanes(ADD));
    Memory.set(sums + 3 * FLOAT, b1.reduceLanes(ADD));
    Memory.set(sums + 4 * FLOAT, a2.reduceLanes(ADD));
    Memory.set(sums + 5 * FLOAT, b2.reduceLanes(ADD));
    Memory.set(sums + 6 * FLOAT, a3.reduceLanes(ADD));
    Memory.set(sums + 7 * FLOAT, b3.reduceLanes(ADD));
  }
}
