package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F16;
import static io.millrace.model.Precision.F32;
import static io.millrace.model.Precision.F8_E4M3;

import io.millrace.gpu.Matrix.Form;
import io.millrace.model.Fp8Tensor;
import io.millrace.model.Model;
import io.millrace.model.ModelException;
import io.millrace.model.Precision;
import io.millrace.model.Tensor;
import io.millrace.model.Weight;
import io.millrace.model.Weights;
import io.millrace.model.Weights.KvScales;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Lays weights end to end from a base address, and then fills them in. */
final class WeightPlacer {
  private final long base;
  private final Weights weights;
  private final boolean rounds;
  private final boolean inventsBlocks;
  private final Kernels kernels;
  private final Block block = new Block();
  private final Uploads fills = new Uploads();

  WeightPlacer(long base, Model model, Kernels kernels) {
    this.base = base;
    this.kernels = kernels;
    weights = model.weights();
    // What an FP8 checkpoint left in 16 bits, its makers meant to stay so.
    rounds = model.quantization().fp8Weights() && !model.storesFp8();
    inventsBlocks = weights instanceof Weights.Random && model.blockFp8();
  }

  long bytes() {
    return block.bytes();
  }

  /**
   * It is in FP8 if all its parts are stored so, or if the model asks and it is {@code roundable}.
   */
  Matrix stacked(List<Weight> parts, boolean roundable) {
    return stacked(parts, roundable, Form.PLAIN);
  }

  /** The same for a product that takes its rows in bf16, and finishes its sums. */
  Matrix grouped(List<Weight> parts) {
    return stacked(parts, true, Form.ROW_SCALED);
  }

  /** Stacks parts in bf16, however they are stored. */
  Matrix unrounded(List<Weight> parts) {
    int outputs = parts.stream().mapToInt(Weight::rows).sum();
    return new Matrix(place(parts, BF16, 0), BF16, outputs, parts.getFirst().columns());
  }

  /** Stacks in bf16 the transposes of small parts of one size. */
  Matrix transposed(List<Weight> parts) {
    Weight any = parts.getFirst();
    long partBytes = any.elements() * BF16.bytes();
    long first = base + block.reserve(parts.size() * partBytes);
    for (int i = 0; i < parts.size(); i++) {
      Weight part = parts.get(i);
      long address = first + i * partBytes;
      fills.add(upload -> upload.transpose(source(upload, part, 0), part, address));
    }
    return new Matrix(first, BF16, parts.size() * any.columns(), any.rows());
  }

  /** Stacks parts in bf16, each filled up with zeros to {@code rows} by {@code columns}. */
  Matrix padded(List<Weight> parts, int rows, int columns) {
    long partBytes = (long) rows * columns * BF16.bytes();
    long first = base + block.reserve(parts.size() * partBytes);
    for (int i = 0; i < parts.size(); i++) {
      Weight part = parts.get(i);
      long address = first + i * partBytes;
      fills.add(upload -> upload.pad(source(upload, part, 0), part, address, columns));
    }
    return new Matrix(first, BF16, parts.size() * rows, columns);
  }

  /** Lays vectors end to end in float32, each filled up with zeros to {@code length}. */
  long paddedFloats(List<Weight> parts, int length) {
    long partBytes = (long) length * Float.BYTES;
    long first = base + block.reserve(parts.size() * partBytes);
    for (int i = 0; i < parts.size(); i++) {
      Weight part = parts.get(i);
      long address = first + i * partBytes;
      fills.add(upload -> fill(upload, part, address, F32, 0));
    }
    return parts.isEmpty() ? 0 : first;
  }

  KvScales kvScales(int layer) {
    return weights.kvScales(layer);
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

  long turns(@Nullable Rotation rotation) {
    if (rotation == null) {
      return 0;
    }
    Tensor tensor = Tensor.of(rotation.turns());
    long address = base + block.reserve(tensor.data().byteSize());
    fills.add(upload -> upload.write(tensor, address));
    return address;
  }

  /** Writes all that was placed. */
  void fill(Device device) {
    fills.run(device, kernels, base, bytes());
  }

  private Matrix stacked(List<Weight> parts, boolean roundable, Form byRows) {
    boolean stored = parts.stream().allMatch(part -> storedFp8(part).isPresent());
    if (!stored && !inventsBlocks && !(rounds && roundable)) {
      return unrounded(parts);
    }
    boolean blocks =
        inventsBlocks
            || (stored
                && parts.stream().anyMatch(part -> storedFp8(part).orElseThrow().blockScaled()));
    int outputs = parts.stream().mapToInt(Weight::rows).sum();
    int inputs = parts.getFirst().columns();
    if (blocks) {
      parts.forEach(part -> Pieces.requireMultiples(part, Matrix.BLOCK_OUTPUTS));
    } else if (outputs % 16 != 0 || inputs % 16 != 0) {
      throw new ModelException(
          "The CUDA back end cannot run %s in FP8: it is %d by %d (only multiples of 16). Keep the weights in bf16."
              .formatted(parts.getFirst().tensor(), outputs, inputs));
    }
    Form form = blocks ? Form.BLOCK_SCALED : byRows;
    Matrix size = new Matrix(0, F8_E4M3, outputs, inputs, 0, form);
    long address = base + block.reserve(size.bytes());
    long scales = base + block.reserve(size.scaleCount() * Float.BYTES);
    Matrix whole = new Matrix(address, F8_E4M3, outputs, inputs, scales, form);
    int row = 0;
    for (Weight part : parts) {
      placeFp8(part, whole.rows(row, part.rows()));
      row += part.rows();
    }
    return whole;
  }

  private void placeFp8(Weight weight, Matrix to) {
    if (inventsBlocks && weights instanceof Weights.Random random) {
      fills.add(upload -> upload.inventBlocks(seedOf(random, weight), to));
    } else if (rounds) {
      fills.add(upload -> upload.round(source(upload, weight, 0), to));
    } else {
      Fp8Tensor tensor = storedFp8(weight).orElseThrow();
      fills.add(upload -> upload.write(tensor.numbers(), to.address()));
      fills.add(upload -> upload.write(scalesOf(tensor, to.form()), to.scales()));
    }
  }

  private static Tensor scalesOf(Fp8Tensor tensor, Form form) {
    return form == Form.BLOCK_SCALED
        ? tensor.scales(Matrix.BLOCK_OUTPUTS, Matrix.BLOCK_INPUTS)
        : tensor.scales();
  }

  private Optional<Fp8Tensor> storedFp8(Weight weight) {
    return weights instanceof Weights.Stored stored ? stored.fp8(weight) : Optional.empty();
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
    upload.write(source(upload, weight, randomMean), weight.elements(), address, precision);
  }

  private Upload.Source source(Upload upload, Weight weight, float randomMean) {
    return switch (weights) {
      case Weights.Stored stored -> upload.stored(stored.read(weight));
      case Weights.Random random -> upload.invented(randomMean, seedOf(random, weight));
    };
  }

  private static long seedOf(Weights.Random random, Weight weight) {
    long ofWeight = Objects.hash(weight.tensor(), weight.offset()) + (long) weight.firstInput();
    return Long.rotateLeft(random.seed(), 40) ^ ofWeight;
  }
}
