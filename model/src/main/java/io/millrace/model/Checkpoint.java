package io.millrace.model;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.millrace.model.Safetensors.Entry;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The tensors that a graph reads, mapped from their files and checked against it. */
final class Checkpoint implements Weights.Stored {
  private static final int TRANSPOSE_TILE = 32;

  private final Map<String, Tensor> tensors = new LinkedHashMap<>();

  Checkpoint(List<Path> files, Graph graph) {
    Map<String, Entry> entries = new HashMap<>();
    for (Path file : files) {
      // GPT-2 is published both with this prefix and without.
      Safetensors.map(file)
          .forEach((name, entry) -> entries.put(name.replaceFirst("^transformer\\.", ""), entry));
    }
    // Where weights share a tensor, the last part tells how large it is.
    Map<String, Weight> lastParts = new LinkedHashMap<>();
    for (Weight weight : graph.weights()) {
      lastParts.merge(weight.tensor(), weight, (a, b) -> a.offset() > b.offset() ? a : b);
    }
    lastParts.forEach(
        (name, weight) -> {
          Entry entry = entries.get(name);
          if (entry == null) {
            throw new ModelException(
                "The weights in %s lack %s, which config.json implies; get the model again"
                    .formatted(files.getFirst().getParent(), name));
          }
          tensors.put(name, checked(entry, weight));
        });
  }

  /** Whole tensors as they are stored, in the order of their first use. */
  List<Tensor> tensors() {
    return List.copyOf(tensors.values());
  }

  @Override
  public Tensor read(Weight weight) {
    Tensor whole = tensors.get(weight.tensor());
    if (whole == null) {
      throw new IllegalArgumentException(weight + " is not in this model's graph");
    }
    if (weight.transposed()) {
      return transpose(whole, weight);
    }
    long size = whole.precision().bytes();
    long first = (long) weight.offset() * (weight.rows() == 1 ? 1 : weight.columns());
    return new Tensor(
        whole.precision(), whole.data().asSlice(first * size, weight.elements() * size));
  }

  private static Tensor checked(Entry entry, Weight last) {
    Precision precision =
        Stream.of(Precision.values())
            .filter(candidate -> candidate.name().equals(entry.type()))
            .findFirst()
            .orElseThrow(
                () ->
                    new ModelException(
                        "%s stores %s as %s; choose a model in F32, F16 or BF16"
                            .formatted(entry.file(), last.tensor(), entry.type())));
    List<Long> shape = storedShape(last);
    if (!entry.shape().equals(shape)) {
      throw new ModelException(
          "%s has %s of shape %s, but config.json implies %s; get both from the same model"
              .formatted(entry.file(), last.tensor(), entry.shape(), shape));
    }
    long bytes = shape.stream().reduce((long) precision.bytes(), (a, b) -> a * b);
    if (entry.data().byteSize() != bytes) {
      throw Safetensors.damaged(
          entry.file(),
          "%s has %d bytes, not %d".formatted(last.tensor(), entry.data().byteSize(), bytes));
    }
    return new Tensor(precision, entry.data());
  }

  private static List<Long> storedShape(Weight last) {
    long offset = last.offset();
    long columns = last.columns();
    if (last.rows() == 1) {
      return List.of(offset + columns);
    }
    long outputs = offset + last.rows();
    return last.transposed() ? List.of(columns, outputs) : List.of(outputs, columns);
  }

  private static Tensor transpose(Tensor whole, Weight weight) {
    int size = whole.precision().bytes();
    MemorySegment from = whole.data();
    MemorySegment to = allocate(weight.elements() * size);
    long outputs = from.byteSize() / size / weight.columns();
    for (int tile = 0; tile < weight.columns(); tile += TRANSPOSE_TILE) {
      int end = Math.min(tile + TRANSPOSE_TILE, weight.columns());
      for (long row = 0; row < weight.rows(); row++) {
        for (int column = tile; column < end; column++) {
          long source = column * outputs + weight.offset() + row;
          long target = row * weight.columns() + column;
          if (size == Integer.BYTES) {
            to.setAtIndex(JAVA_INT_UNALIGNED, target, from.getAtIndex(JAVA_INT_UNALIGNED, source));
          } else {
            to.setAtIndex(
                JAVA_SHORT_UNALIGNED, target, from.getAtIndex(JAVA_SHORT_UNALIGNED, source));
          }
        }
      }
    }
    // Only the copy needs to stay resident.
    from.unload();
    return new Tensor(whole.precision(), to);
  }

  /**
   * Memory that is freed once unreachable, like a mapping. An automatic arena's own allocations
   * would count against the direct-memory limit, which Flink keeps small.
   */
  @SuppressWarnings("MustBeClosedChecker") // The automatic arena closes it.
  private static MemorySegment allocate(long bytes) {
    Arena owner = Arena.ofShared();
    return owner.allocate(bytes, 64).reinterpret(Arena.ofAuto(), _ -> owner.close());
  }
}
