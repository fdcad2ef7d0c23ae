package io.millrace.gpu;

import io.millrace.model.Precision;
import io.millrace.model.Tensor;
import java.lang.foreign.MemorySegment;

/** Writes weights into device memory. Kernels read them from the host, and convert as they go. */
final class Upload {
  private static final int STAGING_BYTES = 16 << 20;
  private static final float RANDOM_DEVIATION = 0.02f;

  private final Stream stream;
  private final MemorySegment staging;
  private final Kernel convert;
  private final Kernel fillNormal;
  private final Kernel roundWeights;

  Upload(Resources resources, Stream stream, Kernels kernels) {
    this.stream = stream;
    staging = resources.allocatePinned(STAGING_BYTES);
    convert = kernels.find("weights", "convert");
    fillNormal = kernels.find("weights", "fill_normal");
    roundWeights = kernels.find("weights", "round_weights");
  }

  void write(Tensor tensor, long address, Precision precision) {
    Precision stored = tensor.precision();
    MemorySegment data = tensor.data();
    for (long done = 0; done < data.byteSize(); done += STAGING_BYTES) {
      int piece = (int) Math.min(STAGING_BYTES, data.byteSize() - done);
      int count = piece / stored.bytes();
      long to = address + done / stored.bytes() * precision.bytes();
      long from = staging.copyFrom(data.asSlice(done, piece)).address();
      if (stored == precision) {
        stream.copy(to, from, piece);
      } else {
        int blocks = Math.ceilDiv(count, convert.threads());
        stream.launch(convert, blocks, 1, to, code(precision), count, from, code(stored));
      }
      stream.await();
    }
  }

  void invent(long count, float mean, long seed, long address, Precision precision) {
    stream.launch(
        fillNormal,
        Math.toIntExact(Math.ceilDiv(count, fillNormal.threads())),
        1,
        address,
        code(precision),
        count,
        seed,
        Stream.bits(mean),
        Stream.bits(RANDOM_DEVIATION));
  }

  /** Fills an FP8 matrix and its scales from bf16 weights in device memory. */
  void round(long from, Matrix to) {
    stream.launch(roundWeights, to.outputs(), 1, to.address(), to.scales(), from, to.inputs());
  }

  private static int code(Precision precision) {
    return switch (precision) {
      case F32 -> 0;
      case F16 -> 1;
      case BF16 -> 2;
      case F8_E4M3 -> throw new IllegalArgumentException("FP8 cannot be converted without scales");
    };
  }
}
