package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F8_E4M3;

import io.millrace.gpu.Matrix.Form;
import java.util.Random;
import java.util.stream.IntStream;

/** A matrix on the device, and the weights that it stands for. */
record RandomMatrix(Matrix matrix, float[] weights) {
  /** In bf16 if its form is plain, and otherwise in FP8. Sums of its products are near 1. */
  static RandomMatrix of(Workbench bench, Random random, int outputs, int inputs, Form form) {
    float size =
        Float.intBitsToFloat(Float.floatToIntBits(1 / (float) Math.sqrt(inputs)) & -(1 << 23));
    if (form == Form.PLAIN) {
      float[] weights = Workbench.gaussians(random, outputs * inputs);
      for (int i = 0; i < weights.length; i++) {
        weights[i] *= size;
      }
      return new RandomMatrix(
          new Matrix(bench.upload(weights, BF16), BF16, outputs, inputs), weights);
    }
    float[] weights = Workbench.fp8Gaussians(random, outputs * inputs);
    long address = bench.upload(weights, F8_E4M3);
    int across = Math.ceilDiv(inputs, 64);
    float[] scales = new float[form == Form.ROW_SCALED ? outputs : outputs / 16 * across];
    for (int i = 0; i < scales.length; i++) {
      // As in a checkpoint, whose blocks are 128 wide, unless a shard cuts through them.
      boolean continues = form == Form.BLOCK_SCALED && across % 2 == 0 && i % 2 == 1;
      scales[i] = continues ? scales[i - 1] : size * random.nextFloat(0.25f, 2);
    }
    for (int i = 0; i < weights.length; i++) {
      int row = i / inputs;
      weights[i] *= scales[form == Form.ROW_SCALED ? row : row / 16 * across + i % inputs / 64];
    }
    return new RandomMatrix(
        new Matrix(address, F8_E4M3, outputs, inputs, bench.upload(scales), form), weights);
  }

  /** The products of {@code in} and {@code count} rows from {@code first} on. */
  double[] times(double[] in, int first, int count) {
    double[] sums = new double[count];
    for (int i = 0; i < count; i++) {
      for (int k = 0; k < in.length; k++) {
        sums[i] += in[k] * weights[(first + i) * in.length + k];
      }
    }
    return sums;
  }

  /** SiLU of {@code count} products, times the next as many. */
  double[] gated(double[] in, int first, int count) {
    double[] sums = times(in, first, 2 * count);
    return IntStream.range(0, count)
        .mapToDouble(i -> sums[i] / (1 + Math.exp(-sums[i])) * sums[count + i])
        .toArray();
  }
}
