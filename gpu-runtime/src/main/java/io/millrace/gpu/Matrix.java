package io.millrace.gpu;

import io.millrace.model.Precision;

/**
 * Weights in device memory: {@code outputs} rows of {@code inputs} numbers. A product reads rows of
 * the same precision. It writes bf16 from bf16, and float32 from float16.
 */
record Matrix(long address, Precision precision, int outputs, int inputs) {
  long bytes() {
    return (long) outputs * inputs * precision.bytes();
  }
}
