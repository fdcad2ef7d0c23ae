package io.millrace.gpu;

import io.millrace.model.Precision;

/**
 * Weights in device memory: {@code outputs} rows of {@code inputs} numbers. A product with float16
 * weights reads float16 and writes float32. The others write bf16.
 *
 * @param scales in FP8, the address of a float32 factor for each output, or for each block
 */
record Matrix(long address, Precision precision, int outputs, int inputs, long scales, Form form) {
  /** What only the first rank has is this on the others. */
  static final Matrix ABSENT = new Matrix(0, Precision.F16, 0, 0);

  /** The size of a block that has one scale. It divides those of checkpoints and their shards. */
  static final int BLOCK_OUTPUTS = 16;

  static final int BLOCK_INPUTS = 64;

  enum Form {
    /** Any product takes it. */
    PLAIN,
    /** In FP8, and never for cuBLAS: its product applies the scales itself. */
    ROW_SCALED,
    /** The same, with scales for blocks. */
    BLOCK_SCALED
  }

  Matrix(long address, Precision precision, int outputs, int inputs) {
    this(address, precision, outputs, inputs, 0);
  }

  Matrix(long address, Precision precision, int outputs, int inputs, long scales) {
    this(address, precision, outputs, inputs, scales, Form.PLAIN);
  }

  /** The blocks across it, or 0 if it has none. */
  int scalePitch() {
    return form == Form.BLOCK_SCALED ? Math.ceilDiv(inputs, BLOCK_INPUTS) : 0;
  }

  /** How many scales it has in FP8. */
  long scaleCount() {
    return form == Form.BLOCK_SCALED ? (long) outputs / BLOCK_OUTPUTS * scalePitch() : outputs;
  }

  /** Some rows of an FP8 matrix. */
  Matrix rows(int first, int count) {
    Matrix before = new Matrix(address, precision, first, inputs, scales, form);
    long ownScales = scales + before.scaleCount() * Float.BYTES;
    return new Matrix(address + before.bytes(), precision, count, inputs, ownScales, form);
  }

  long bytes() {
    return outputs * rowBytes();
  }

  long rowBytes() {
    return (long) inputs * precision.bytes();
  }
}
