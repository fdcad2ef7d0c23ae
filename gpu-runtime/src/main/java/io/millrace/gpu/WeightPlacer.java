package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F16;
import static io.millrace.model.Precision.F32;

import io.millrace.model.Precision;
import io.millrace.model.Tensor;
import io.millrace.model.Weight;
import io.millrace.model.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Lays weights end to end from a base address, and then fills them in. */
final class WeightPlacer {
  private static final int STAGING_BYTES = 16 << 20;
  private static final float RANDOM_DEVIATION = 0.02f;

  private final long base;
  private final Weights weights;
  private final Kernels kernels;
  private final Block block = new Block();
  private final List<Consumer<Upload>> fills = new ArrayList<>();

  /** Kernels read {@code staging} straight from the host, and convert as they go. */
  private record Upload(Stream stream, MemorySegment staging) {}

  WeightPlacer(long base, Weights weights, Kernels kernels) {
    this.base = base;
    this.weights = weights;
    this.kernels = kernels;
  }

  long bytes() {
    return block.bytes();
  }

  Matrix stacked(List<Weight> parts) {
    int outputs = parts.stream().mapToInt(Weight::rows).sum();
    return new Matrix(place(parts, BF16, 0), BF16, outputs, parts.getFirst().columns());
  }

  /**
   * A row for each token, then rows of zeros. It is float16: final norms have outliers, which turn
   * bf16's rounding into errors of half a logit in GPT-2.
   */
  Matrix vocabulary(Weight weight, int outputs) {
    long address = base + block.reserve((long) outputs * weight.columns() * F16.bytes());
    fills.add(upload -> fill(upload, weight, address, F16, 0));
    return new Matrix(address, F16, outputs, weight.columns());
  }

  long floats(List<Weight> parts) {
    return parts.isEmpty() ? 0 : place(parts, F32, 0);
  }

  long floats(@Nullable Weight weight) {
    return weight == null ? 0 : floats(List.of(weight));
  }

  long scale(Weight weight) {
    return place(List.of(weight), F32, 1);
  }

  long constants(float @Nullable [] values) {
    if (values == null) {
      return 0;
    }
    Tensor tensor = new Tensor(F32, MemorySegment.ofArray(values));
    long address = base + block.reserve(tensor.data().byteSize());
    fills.add(upload -> convert(upload, tensor, address, F32));
    return address;
  }

  /** Writes all that was placed. */
  void fill(Device device) {
    try (Resources resources = new Resources(device)) {
      Upload upload = new Upload(new Stream(resources), resources.allocatePinned(STAGING_BYTES));
      upload.stream().clear(base, bytes());
      fills.forEach(fill -> fill.accept(upload));
      upload.stream().await();
    }
  }

  private long place(List<Weight> parts, Precision precision, float randomMean) {
    long first =
        base + block.reserve(parts.stream().mapToLong(Weight::elements).sum() * precision.bytes());
    long next = first;
    for (Weight part : parts) {
      long address = next;
      fills.add(upload -> fill(upload, part, address, precision, randomMean));
      next += part.elements() * precision.bytes();
    }
    return first;
  }

  private void fill(
      Upload upload, Weight weight, long address, Precision precision, float randomMean) {
    switch (weights) {
      case Weights.Stored stored -> convert(upload, stored.read(weight), address, precision);
      case Weights.Random(long seed) -> {
        Kernel kernel = kernels.find("weights", "fill_normal");
        long count = weight.elements();
        upload.stream()
            .launch(
                kernel,
                Math.toIntExact(Math.ceilDiv(count, kernel.threads())),
                1,
                address,
                code(precision),
                count,
                Long.rotateLeft(seed, 40) ^ (address - base),
                Stream.bits(randomMean),
                Stream.bits(RANDOM_DEVIATION));
      }
    }
  }

  private void convert(Upload upload, Tensor tensor, long address, Precision precision) {
    Precision stored = tensor.precision();
    Kernel kernel = kernels.find("weights", "convert");
    MemorySegment data = tensor.data();
    for (long done = 0; done < data.byteSize(); done += STAGING_BYTES) {
      int piece = (int) Math.min(STAGING_BYTES, data.byteSize() - done);
      int count = piece / stored.bytes();
      long to = address + done / stored.bytes() * precision.bytes();
      long from = upload.staging().copyFrom(data.asSlice(done, piece)).address();
      upload.stream()
          .launch(
              kernel,
              Math.ceilDiv(count, kernel.threads()),
              1,
              to,
              code(precision),
              count,
              from,
              code(stored));
      upload.stream().await();
    }
  }

  private static int code(Precision precision) {
    return switch (precision) {
      case F32 -> 0;
      case F16 -> 1;
      case BF16 -> 2;
    };
  }
}
