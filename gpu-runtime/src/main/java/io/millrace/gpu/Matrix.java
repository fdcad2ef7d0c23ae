package io.millrace.gpu;

/** Weights in device memory: {@code outputs} rows of {@code inputs} numbers in bf16. */
record Matrix(long address, int outputs, int inputs) {
  long bytes() {
    return (long) outputs * inputs * Shape.BF16_BYTES;
  }
}
