package io.millrace.model;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/** A matrix in FP8, row by row. A weight is its e4m3 number times its row's scale. */
public final class Fp8Tensor {
  private final MemorySegment data;
  private final float[] scales;

  Fp8Tensor(MemorySegment data, float[] scales) {
    this.data = data;
    this.scales = scales;
  }

  public MemorySegment data() {
    return data;
  }

  /** One for each row. */
  public Tensor scales() {
    return Tensor.of(scales);
  }

  /** Writes the weights to {@code to} in bf16. */
  Tensor widen(MemorySegment to) {
    long columns = data.byteSize() / scales.length;
    IntStream.range(0, scales.length)
        .parallel()
        .forEach(
            row -> {
              short[] widened = new short[256];
              for (int bits = 0; bits < widened.length; bits++) {
                widened[bits] = nearestBf16(valueOf((byte) bits) * scales[row]);
              }
              for (long i = row * columns; i < (row + 1) * columns; i++) {
                to.setAtIndex(JAVA_SHORT, i, widened[data.get(JAVA_BYTE, i) & 0xff]);
              }
            });
    return new Tensor(Precision.BF16, to);
  }

  /** The number that e4m3 bits stand for. */
  public static float valueOf(byte bits) {
    int magnitude = bits & 0x7f;
    // These are float16's bits too, but for an exponent that is offset by 8 more.
    float value = Float.float16ToFloat((short) ((bits & 0x80) << 8 | magnitude << 7)) * 256;
    return magnitude == 0x7f ? Float.NaN : value;
  }

  private static short nearestBf16(float value) {
    int bits = Float.floatToIntBits(value);
    return (short) ((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
  }
}
