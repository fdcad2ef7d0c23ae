package io.millrace.gpu;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Slice;
import io.millrace.model.Precision;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** What a test of single kernels needs around them. Skips the test where there is no GPU. */
final class Workbench implements AutoCloseable {
  final Resources resources;
  final Stream stream;
  final Workspace workspace;
  private final StepWriter writer;
  private final MemorySegment description;

  Workbench(Shape shape, Limits limits) {
    requireGpu();
    resources = new Resources(Device.numbered(0));
    stream = new Stream(resources);
    writer = new StepWriter(shape, resources.device().multiprocessors());
    workspace = Workspace.allocate(resources, stream, shape, writer, limits);
    description = resources.allocatePinned(writer.mostBytes(limits));
  }

  static void requireGpu() {
    new CudaBackend().obstacle().ifPresent(obstacle -> abort(obstacle));
  }

  /** Normal numbers that bf16 holds exactly. */
  static float[] gaussians(Random random, int count) {
    float[] numbers = new float[count];
    for (int i = 0; i < count; i++) {
      numbers[i] =
          Float.intBitsToFloat(Float.floatToIntBits((float) random.nextGaussian()) & -65536);
    }
    return numbers;
  }

  /** Skips the test on a card that has no FP8. */
  static void requireFp8() {
    requireGpu();
    assumeTrue(Device.numbered(0).capability() >= 89, "FP8 needs Ada or a later card");
  }

  /** Normal numbers that FP8 holds exactly. */
  static float[] fp8Gaussians(Random random, int count) {
    float[] numbers = new float[count];
    for (int i = 0; i < count; i++) {
      int bits = Float.floatToFloat16((float) random.nextGaussian() / 256);
      numbers[i] = Float.float16ToFloat((short) (bits & 0xff80)) * 256;
    }
    return numbers;
  }

  /** The same, in runs of 128 that rounding to FP8 leaves as they are, each with its own scale. */
  static float[] roundableGaussians(Random random, int count) {
    float[] numbers = fp8Gaussians(random, count);
    for (int first = 0; first < count; first += 128) {
      int end = Math.min(count, first + 128);
      numbers[random.nextInt(first, end)] = 448f / 64;
      int exponent = random.nextInt(-2, 1);
      for (int i = first; i < end; i++) {
        numbers[i] = Math.scalb(numbers[i], exponent);
      }
    }
    return numbers;
  }

  /** Skips the test if it wants Hopper's kernels on another card. */
  Kernels kernels(Shape shape, boolean hopper, String... moreFiles) {
    assumeTrue(!hopper || resources.device().capability() == 90, "This card is not a Hopper");
    return new Kernels(resources, shape, hopper, moreFiles);
  }

  static double relativeError(float[] actual, int offset, double[] expected) {
    double error = 0;
    double size = 0;
    for (int i = 0; i < expected.length; i++) {
      error += Math.pow(actual[offset + i] - expected[i], 2);
      size += expected[i] * expected[i];
    }
    return Math.sqrt(error / size);
  }

  StepWriter.Written describe(List<Slice> step) {
    StepWriter.Written written = writer.write(step, description);
    stream.copy(workspace.step, description.address(), written.bytes());
    stream.await();
    return written;
  }

  /** Sets every bit, which is a NaN in any precision. */
  void poison(long address, long bytes) {
    write(address, MemorySegment.ofArray(new byte[(int) bytes]).fill((byte) -1));
  }

  void write(long address, float[] numbers, Precision precision) {
    if (precision == Precision.F8_E4M3) {
      byte[] bytes = new byte[numbers.length];
      for (int i = 0; i < bytes.length; i++) {
        int bits = Float.floatToFloat16(numbers[i] / 256);
        bytes[i] = (byte) ((bits >> 8 & 0x80) | (bits >> 7 & 0x7f));
      }
      write(address, MemorySegment.ofArray(bytes));
      return;
    }
    short[] halves = new short[numbers.length];
    for (int i = 0; i < halves.length; i++) {
      halves[i] =
          precision == Precision.F16
              ? Float.floatToFloat16(numbers[i])
              : (short) (Float.floatToIntBits(numbers[i]) >> 16);
    }
    write(address, MemorySegment.ofArray(halves));
  }

  /** The address of a new buffer with these numbers. */
  long upload(float[] numbers, Precision precision) {
    long address = resources.allocate(2L * numbers.length, "an operand");
    write(address, numbers, precision);
    return address;
  }

  long upload(float[] numbers) {
    long address = resources.allocate(4L * numbers.length, "an operand");
    write(address, MemorySegment.ofArray(numbers));
    return address;
  }

  static double[] slice(float[] numbers, int first, int count) {
    return IntStream.range(first, first + count).mapToDouble(i -> numbers[i]).toArray();
  }

  float[] readBf16(long address, int count) {
    short[] halves = read(address, 2L * count).toArray(JAVA_SHORT);
    float[] numbers = new float[count];
    for (int i = 0; i < count; i++) {
      numbers[i] = Float.intBitsToFloat(halves[i] << 16);
    }
    return numbers;
  }

  float[] readFloats(long address, int count) {
    return read(address, 4L * count).toArray(JAVA_FLOAT);
  }

  void write(long address, MemorySegment data) {
    stream.copy(
        address,
        resources.allocatePinned(data.byteSize()).copyFrom(data).address(),
        data.byteSize());
    stream.await();
  }

  MemorySegment read(long address, long bytes) {
    MemorySegment pinned = resources.allocatePinned(bytes);
    stream.copy(pinned.address(), address, bytes);
    stream.await();
    return pinned;
  }

  @Override
  public void close() {
    resources.close();
  }
}
