package io.millrace.gpu;

import static io.millrace.gpu.Shape.BF16_BYTES;

import io.millrace.model.Precision;
import io.millrace.model.Tensor;
import io.millrace.model.Weight;
import io.millrace.model.Weights;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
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
    return new Matrix(place(parts, BF16_BYTES, 0), outputs, parts.getFirst().columns());
  }

  /** The matrix, with rows of zeros after it. */
  Matrix padded(Weight weight, int outputs) {
    long address = base + block.reserve((long) outputs * weight.columns() * BF16_BYTES);
    fills.add(upload -> fill(upload, weight, address, BF16_BYTES, 0));
    return new Matrix(address, outputs, weight.columns());
  }

  long floats(List<Weight> parts) {
    return parts.isEmpty() ? 0 : place(parts, Float.BYTES, 0);
  }

  long floats(@Nullable Weight weight) {
    return weight == null ? 0 : floats(List.of(weight));
  }

  long scale(Weight weight) {
    return place(List.of(weight), Float.BYTES, 1);
  }

  long constants(float @Nullable [] values) {
    if (values == null) {
      return 0;
    }
    Tensor tensor = new Tensor(Precision.F32, MemorySegment.ofArray(values));
    long address = base + block.reserve(tensor.data().byteSize());
    fills.add(upload -> convert(upload, tensor, address, Float.BYTES));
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

  private long place(List<Weight> parts, int bytes, float randomMean) {
    long first = base + block.reserve(parts.stream().mapToLong(Weight::elements).sum() * bytes);
    long next = first;
    for (Weight part : parts) {
      long address = next;
      fills.add(upload -> fill(upload, part, address, bytes, randomMean));
      next += part.elements() * bytes;
    }
    return first;
  }

  private void fill(Upload upload, Weight weight, long address, int bytes, float randomMean) {
    switch (weights) {
      case Weights.Stored stored -> convert(upload, stored.read(weight), address, bytes);
      case Weights.Random(long seed) -> {
        Kernel kernel = kernels.find("weights", "fill_normal");
        long count = weight.elements();
        upload
            .stream()
            .launch(
                kernel,
                Math.toIntExact(Math.ceilDiv(count, kernel.threads())),
                1,
                address,
                bytes,
                count,
                Long.rotateLeft(seed, 40) ^ (address - base),
                Stream.bits(randomMean),
                Stream.bits(RANDOM_DEVIATION));
      }
    }
  }

  private void convert(Upload upload, Tensor tensor, long address, int bytes) {
    Precision stored = tensor.precision();
    Kernel kernel = kernels.find("weights", "convert_" + stored.name().toLowerCase(Locale.ROOT));
    MemorySegment data = tensor.data();
    for (long done = 0; done < data.byteSize(); done += STAGING_BYTES) {
      int piece = (int) Math.min(STAGING_BYTES, data.byteSize() - done);
      int count = piece / stored.bytes();
      long to = address + done / stored.bytes() * bytes;
      long from = upload.staging().copyFrom(data.asSlice(done, piece)).address();
      upload.stream().launch(kernel, Math.ceilDiv(count, kernel.threads()), 1, to, bytes, count, from);
      upload.stream().await();
    }
  }
}
