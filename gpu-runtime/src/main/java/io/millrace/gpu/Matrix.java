package io.millrace.gpu;

import io.millrace.model.Precision;

/**
 * Weights in device memory: {@code outputs} rows of {@code inputs} numbers. A product with float16
 * weights reads float16 and writes float32. The others write bf16.
 *
 * @param scales in FP8, the address of a float32 factor for each output
 */
record Matrix(long address, Precision precision, int outputs, int inputs, long scales) {
  Matrix(long address, Precision precision, int outputs, int inputs) {
    this(address, precision, outputs, inputs, 0);
  }

  long bytes() {
    return (long) outputs * inputs * precision.bytes();
  }
}
