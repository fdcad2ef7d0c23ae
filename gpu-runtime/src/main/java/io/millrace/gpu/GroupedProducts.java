package io.millrace.gpu;

import io.millrace.gpu.Products.Operands;
import io.millrace.model.Precision;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Launches {@code grouped_product.cu}: rows in bf16 times one matrix, or each its own of a stack.
 * On Hopper, large tiles go to {@link HopperProducts} where they can.
 */
final class GroupedProducts {
  static final String FILE = "grouped_product";

  /** A grid is at most 65,535 tiles high, and each of 128 heads has tiles of its own. */
  static final int MOST_ROWS = 32_768;

  private final Map<Tiling, Kernel> ofBf16 = new EnumMap<>(Tiling.class);
  private final Map<Tiling, Kernel> ofFp8 = new EnumMap<>(Tiling.class);
  private final @Nullable HopperProducts hopper;

  /** What becomes of the sums. */
  enum Ending {
    PLAIN(0, 1),
    /** SiLU of the first half of a matrix's outputs, times the second. */
    GATED(1, 2),
    /** They stay in float32. */
    FLOATS(2, 1);

    private final int code;
    private final int sumsToOutput;

    Ending(int code, int sumsToOutput) {
      this.code = code;
      this.sumsToOutput = sumsToOutput;
    }
  }

  /** A block's rows, rows of weights and KiB of shared memory. */
  enum Tiling {
    SMALL(16, 64, 72),
    MEDIUM(64, 64, 96),
    LARGE(128, 128, 96);

    final int rows;
    private final int lines;
    private final int kibibytes;

    Tiling(int rows, int lines, int kibibytes) {
      this.rows = rows;
      this.lines = lines;
      this.kibibytes = kibibytes;
    }

    /** The largest that the rows fill, and whose blocks still keep the device busy. */
    private static Tiling of(int rows, Matrix stack, Device device) {
      int wanted = device.multiprocessors() / 2;
      if (rows > MEDIUM.rows && LARGE.blocks(rows, stack) >= wanted) {
        return LARGE;
      }
      return rows > SMALL.rows && MEDIUM.blocks(rows, stack) >= wanted ? MEDIUM : SMALL;
    }

    private int blocks(int count, Matrix stack) {
      return Math.ceilDiv(count, rows) * Math.ceilDiv(stack.outputs(), lines);
    }
  }

  /** Rows that lie {@code pitch} numbers apart. */
  record Rows(long address, int pitch) {}

  /**
   * What a product reads.
   *
   * @param share how many slots read each row
   * @param spare room for the rows in FP8, if the weights are; the rows then lie end to end
   */
  record Input(Rows rows, int share, long spare) {}

  /**
   * Which rows take which of a stack's {@code groups} matrices: see {@code Problem} in the kernel.
   *
   * @param slots the rows of the result
   * @param runs with {@code sorted}, what {@code sort_slots} wrote; 0 if each row takes each matrix
   * @param shares how many matrices of partial sums the result is: see {@link
   *     HopperProducts#shares}
   */
  record Grouping(
      Tiling tiling, int groups, int tiles, int slots, long runs, long sorted, int shares) {
    Grouping(Tiling tiling, int groups, int tiles, int slots, long runs, long sorted) {
      this(tiling, groups, tiles, slots, runs, sorted, 1);
    }

    private Grouping in(int shares) {
      return new Grouping(tiling, groups, tiles, slots, runs, sorted, shares);
    }
  }

  GroupedProducts(Kernels kernels) {
    hopper = kernels.hopper() ? new HopperProducts(kernels) : null;
    for (Tiling tiling : Tiling.values()) {
      String name = FILE + "_" + tiling.rows;
      ofBf16.put(tiling, kernels.find(FILE, name + "_bf16", tiling.kibibytes << 10));
      ofFp8.put(tiling, kernels.find(FILE, name + "_fp8", tiling.kibibytes << 10));
    }
  }

  /** Most experts should fit in one tile, so that their weights are read once. */
  Tiling forExperts(int meanRows, Matrix stack) {
    if (meanRows <= 8) {
      return Tiling.SMALL;
    }
    return meanRows <= 48 && hopperFor(stack, Ending.GATED) == null ? Tiling.MEDIUM : Tiling.LARGE;
  }

  /** Multiplies by one matrix, which is not gated. */
  void multiply(Stream stream, Ending ending, Operands on, Matrix matrix) {
    Input in = new Input(new Rows(on.in(), matrix.inputs()), 1, on.spare());
    Grouping by = everyRow(stream, ending, on.rows(), 1, matrix);
    HopperProducts faster = hopperFor(matrix, ending, by);
    int shares = HopperProducts.shares(stream.device(), matrix, by.tiles());
    if (faster == null || shares == 1) {
      multiply(stream, ending, on.out(), in, matrix, by);
    } else {
      multiply(stream, ending, on.workspace(), in, matrix, by.in(shares));
      faster.add(stream, on.out(), on.workspace(), shares, on.rows() * matrix.outputs());
    }
  }

  void multiply(Stream stream, Ending ending, long out, Input in, Matrix stack, Grouping by) {
    launch(stream, ending, new Rows(out, outputs(stack, by, ending)), in, stack, by);
  }

  /** Multiplies each head of each row by that head's bf16 matrix. Pitches are those of heads. */
  void byHead(Stream stream, Rows out, Rows in, int rows, int heads, Matrix stack) {
    Grouping by = everyRow(stream, Ending.PLAIN, rows, heads, stack);
    launch(stream, Ending.PLAIN, out, new Input(in, 1, 0), stack, by);
  }

  private Grouping everyRow(Stream stream, Ending ending, int rows, int groups, Matrix stack) {
    Tiling tiling =
        rows > Tiling.SMALL.rows && hopperFor(stack, ending) != null
            ? Tiling.LARGE
            : Tiling.of(rows, stack, stream.device());
    return new Grouping(
        tiling, groups, groups * Math.ceilDiv(rows, tiling.rows), groups * rows, 0, 0);
  }

  private @Nullable HopperProducts hopperFor(Matrix stack, Ending ending) {
    return ending != Ending.FLOATS && HopperProducts.suit(stack) ? hopper : null;
  }

  private @Nullable HopperProducts hopperFor(Matrix stack, Ending ending, Grouping by) {
    return by.tiling() == Tiling.LARGE ? hopperFor(stack, ending) : null;
  }

  private static int outputs(Matrix stack, Grouping by, Ending ending) {
    return stack.outputs() / by.groups() / ending.sumsToOutput;
  }

  private void launch(Stream stream, Ending ending, Rows out, Input in, Matrix stack, Grouping by) {
    boolean fp8 = stack.precision() != Precision.BF16;
    HopperProducts faster = hopperFor(stack, ending, by);
    boolean rounds = faster != null && fp8;
    long[] problem = {
      out.address(),
      rounds ? in.spare() : in.rows().address(),
      stack.address(),
      stack.scales(),
      stack.scalePitch(),
      by.slots() / by.groups(),
      outputs(stack, by, ending),
      stack.inputs(),
      in.rows().pitch(),
      out.pitch(),
      in.share(),
      by.groups(),
      by.runs(),
      by.sorted(),
      ending.code
    };
    if (faster == null) {
      Kernel kernel = Objects.requireNonNull((fp8 ? ofFp8 : ofBf16).get(by.tiling()));
      int lines = stack.outputs() / by.groups();
      stream.launch(kernel, Math.ceilDiv(lines, by.tiling().lines), by.tiles(), problem);
      return;
    }
    long numbers = (long) by.slots() / in.share() * stack.inputs();
    long scales = rounds ? faster.round(stream, in.spare(), in.rows().address(), numbers) : 0;
    faster.launch(stream, stack, problem, by, scales);
  }
}
