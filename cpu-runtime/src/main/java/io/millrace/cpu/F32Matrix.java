package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.LANES;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.VECTOR;
import static io.millrace.cpu.Memory.bounded;
import static jdk.incubator.vector.VectorOperators.ADD;

import io.millrace.model.Tensor;
import io.millrace.model.Weight;
import jdk.incubator.vector.FloatVector;

/** Weights in float32. */
final class F32Matrix extends Matrix {
  F32Matrix(Weight weight, Tensor tensor) {
    super(weight, tensor);
  }

  @Override
  float number(long address) {
    return Memory.get(address);
  }

  @Override
  void dots(long first, long stride, long input, long sums) {
    int vectors = blocked / LANES;
    long x = bounded(input);
    long row0 = bounded(first);
    long row1 = bounded(first + stride);
    long row2 = bounded(first + 2 * stride);
    long row3 = bounded(first + 3 * stride);
    FloatVector zero = FloatVector.zero(FLOATS);
    FloatVector sum0 = zero, sum1 = zero, sum2 = zero, sum3 = zero;
    for (int vector = 0; vector < vectors; vector++) {
      long at = (long) vector * VECTOR;
      FloatVector inputs = FloatVector.fromMemorySegment(FLOATS, ALL, x + at, ORDER);
      sum0 = FloatVector.fromMemorySegment(FLOATS, ALL, row0 + at, ORDER).fma(inputs, sum0);
      sum1 = FloatVector.fromMemorySegment(FLOATS, ALL, row1 + at, ORDER).fma(inputs, sum1);
      sum2 = FloatVector.fromMemorySegment(FLOATS, ALL, row2 + at, ORDER).fma(inputs, sum2);
      sum3 = FloatVector.fromMemorySegment(FLOATS, ALL, row3 + at, ORDER).fma(inputs, sum3);
    }
    Memory.set(sums, sum0.reduceLanes(ADD));
    Memory.set(sums + FLOAT, sum1.reduceLanes(ADD));
    Memory.set(sums + 2 * FLOAT, sum2.reduceLanes(ADD));
    Memory.set(sums + 3 * FLOAT, sum3.reduceLanes(ADD));
  }

  @Override
  void widenBlocks(long from, long to, int count) {
    Memory.copy(from, to, count);
  }
}
