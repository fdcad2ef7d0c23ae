package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.FLOATS;
import static io.millrace.cpu.Memory.LANES;
import static io.millrace.cpu.Memory.ORDER;
import static io.millrace.cpu.Memory.bounded;
import static io.millrace.cpu.Memory.get;
import static io.millrace.cpu.Memory.set;
import static jdk.incubator.vector.FloatVector.fromMemorySegment;
import static jdk.incubator.vector.VectorOperators.ADD;

import jdk.incubator.vector.FloatVector;

/** Normalizes {@code n} consecutive floats, for any {@code n}. The cache bounds these kernels. */
final class Norms {
  private Norms() {}

  static void rms(long from, long scale, float epsilon, long to, int n) {
    normalize(from, 0, scale, epsilon, to, n);
  }

  static void layer(long from, long scale, long bias, float epsilon, long to, int n) {
    normalize(from, sum(from, n) / n, scale, epsilon, to, n);
    Elementwise.add(to, bias, to, n);
  }

  private static void normalize(long from, float mean, long scale, float epsilon, long to, int n) {
    float factor = (float) (1 / Math.sqrt(squares(from, mean, n) / n + epsilon));
    int i = 0;
    for (; i < FLOATS.loopBound(n); i += LANES) {
      long at = i * FLOAT;
      FloatVector x = fromMemorySegment(FLOATS, ALL, bounded(from + at), ORDER);
      FloatVector y = fromMemorySegment(FLOATS, ALL, bounded(scale + at), ORDER);
      x.sub(mean).mul(factor).mul(y).intoMemorySegment(ALL, bounded(to + at), ORDER);
    }
    for (; i < n; i++) {
      long at = i * FLOAT;
      set(to + at, (get(from + at) - mean) * factor * get(scale + at));
    }
  }

  private static float sum(long from, int n) {
    FloatVector sums = FloatVector.zero(FLOATS);
    int i = 0;
    for (; i < FLOATS.loopBound(n); i += LANES) {
      FloatVector x = fromMemorySegment(FLOATS, ALL, bounded(from + i * FLOAT), ORDER);
      sums = sums.add(x);
    }
    float sum = sums.reduceLanes(ADD);
    for (; i < n; i++) {
      sum += get(from + i * FLOAT);
    }
    return sum;
  }

  private static float squares(long from, float mean, int n) {
    FloatVector sums = FloatVector.zero(FLOATS);
    int i = 0;
    for (; i < FLOATS.loopBound(n); i += LANES) {
      FloatVector x = fromMemorySegment(FLOATS, ALL, bounded(from + i * FLOAT), ORDER).sub(mean);
      sums = x.fma(x, sums);
    }
    float sum = sums.reduceLanes(ADD);
    for (; i < n; i++) {
      float x = get(from + i * FLOAT) - mean;
      sum += x * x;
    }
    return sum;
  }
}
