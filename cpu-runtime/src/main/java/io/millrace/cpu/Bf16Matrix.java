package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FEW_REGISTERS;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.INTS;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.VECTOR;
import static io.millrace.cpu.Memory.bounded;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.lang.invoke.VarHandle.acquireFence;
import static jdk.incubator.vector.VectorOperators.ADD;
import static jdk.incubator.vector.VectorOperators.LSHL;

import io.millrace.model.Tensor;
import io.millrace.model.Weight;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;

/** Weights in bfloat16, which is the upper half of a float. */
final class Bf16Matrix extends Matrix {
  static final int UPPER = 0xFFFF0000;

  Bf16Matrix(Weight weight, Tensor tensor) {
    super(weight, tensor);
  }

  @Override
  float number(long address) {
    return Float.intBitsToFloat(ALL.get(JAVA_SHORT_UNALIGNED, address) << 16);
  }

  @Override
  void dots(long first, long stride, long input, long sums) {
    int blocks = blocked / BLOCK;
    long x = bounded(input);
    long row0 = bounded(first);
    long row1 = bounded(first + stride);
    long row2 = bounded(first + 2 * stride);
    long row3 = bounded(first + 3 * stride);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector even0 = zero, even1 = zero, even2 = zero, even3 = zero;
    FloatVector odd0 = zero, odd1 = zero, odd2 = zero, odd3 = zero;
    for (int block = 0; block < blocks; block++) {
      long at = (long) block * VECTOR;
      FloatVector evens = FloatVector.fromMemorySegment(FLOATS, ALL, x + 2 * at, ORDER);
      FloatVector odds = FloatVector.fromMemorySegment(FLOATS, ALL, x + VECTOR + 2 * at, ORDER);
      IntVector pairs = IntVector.fromMemorySegment(INTS, ALL, row0 + at, ORDER);
      even0 = pairs.lanewise(LSHL, 16).reinterpretAsFloats().fma(evens, even0);
      odd0 = pairs.and(UPPER).reinterpretAsFloats().fma(odds, odd0);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      pairs = IntVector.fromMemorySegment(INTS, ALL, row1 + at, ORDER);
      even1 = pairs.lanewise(LSHL, 16).reinterpretAsFloats().fma(evens, even1);
      odd1 = pairs.and(UPPER).reinterpretAsFloats().fma(odds, odd1);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      pairs = IntVector.fromMemorySegment(INTS, ALL, row2 + at, ORDER);
      even2 = pairs.lanewise(LSHL, 16).reinterpretAsFloats().fma(evens, even2);
      odd2 = pairs.and(UPPER).reinterpretAsFloats().fma(odds, odd2);
      if (FEW_REGISTERS) {
        acquireFence();
      }
      pairs = IntVector.fromMemorySegment(INTS, ALL, row3 + at, ORDER);
      even3 = pairs.lanewise(LSHL, 16).reinterpretAsFloats().fma(evens, even3);
      odd3 = pairs.and(UPPER).reinterpretAsFloats().fma(odds, odd3);
      if (FEW_REGISTERS) {
        acquireFence();
      }
    }
    Memory.set(sums, even0.add(odd0).reduceLanes(ADD));
    Memory.set(sums + FLOAT, even1.add(odd1).reduceLanes(ADD));
    Memory.set(sums + 2 * FLOAT, even2.add(odd2).reduceLanes(ADD));
    Memory.set(sums + 3 * FLOAT, even3.add(odd3).reduceLanes(ADD));
  }

  @Override
  void widenBlocks(long from, long to, int count) {
    for (int block = 0; block < count / BLOCK; block++) {
      long at = (long) block * VECTOR;
      IntVector pairs = IntVector.fromMemorySegment(INTS, ALL, bounded(from) + at, ORDER);
      pairs
          .lanewise(LSHL, 16)
          .reinterpretAsFloats()
          .intoMemorySegment(ALL, bounded(to) + 2 * at, ORDER);
      pairs
          .and(UPPER)
          .reinterpretAsFloats()
          .intoMemorySegment(ALL, bounded(to) + VECTOR + 2 * at, ORDER);
    }
  }
}
