package io.millrace.gpu;

import io.millrace.gpu.GroupedProducts.Grouping;
import io.millrace.model.Precision;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Launches {@code hopper_product.cu}: the large tiles of {@link GroupedProducts}, with wgmma. */
final class HopperProducts {
  static final String FILE = "hopper_product";

  private static final int SHARED_BYTES = 197 << 10;
  private static final int PIECE_LINES = 2 * TensorMap.LINES;

  /** How many numbers of a rounded row have one scale. */
  private static final int SCALED_TOGETHER = 128;

  /** A share of fewer lines of 128 bytes would save less than adding the shares costs. */
  private static final int FEWEST_SHARED_STEPS = 6;

  private final Map<Matrix, TensorMap> maps = new ConcurrentHashMap<>();
  private final Kernel ofBf16;
  private final Kernel ofFp8;
  private final Kernel round;
  private final Kernel add;

  HopperProducts(Kernels kernels) {
    ofBf16 = kernels.find(FILE, FILE + "_bf16", SHARED_BYTES);
    ofFp8 = kernels.find(FILE, FILE + "_fp8", SHARED_BYTES);
    round = kernels.find(FILE, "round_rows");
    add = kernels.find(FILE, "add_partials");
  }

  /**
   * Rows must be whole stages. Since ranks have equal shards, a stage then never spans two of a
   * checkpoint's blocks.
   */
  static boolean suit(Matrix stack) {
    return stack.rowBytes() % TensorMap.LINE_BYTES == 0;
  }

  /** The room that {@link #round} needs. */
  static long roundedBytes(long numbers) {
    return numbers + numbers / SCALED_TOGETHER * Float.BYTES;
  }

  /** Writes numbers in FP8 and then their scales, and returns the address of those. */
  long round(Stream stream, long to, long from, long numbers) {
    int blocks = (int) Math.ceilDiv(numbers, 8 * round.threads());
    stream.launch(round, blocks, 1, to, to + numbers, from, numbers / SCALED_TOGETHER);
    return to + numbers;
  }

  /**
   * How many blocks should share the inputs of each piece of one matrix. Their partial sums are at
   * most a piece for each multiprocessor, which is 64 KiB, and so fit in {@link
   * CublasLt#WORKSPACE_BYTES}.
   */
  static int shares(Device device, Matrix matrix, int tiles) {
    int room = device.multiprocessors() / pieces(tiles, matrix.outputs());
    long steps = matrix.rowBytes() / TensorMap.LINE_BYTES;
    return Math.clamp(steps / FEWEST_SHARED_STEPS, 1, Math.max(1, room));
  }

  /**
   * @param problem the fields of the kernel's {@code Problem}
   * @param inScales what {@link #round} returned, if the stack is in FP8
   */
  void launch(Stream stream, Matrix stack, long[] problem, Grouping by, long inScales) {
    long[] arguments = Arrays.copyOf(problem, problem.length + 2);
    arguments[problem.length] = inScales;
    arguments[problem.length + 1] = by.tiles();
    int pieces = pieces(by.tiles(), stack.outputs() / by.groups());
    stream.launch(
        stack.precision() == Precision.BF16 ? ofBf16 : ofFp8,
        Math.min(pieces, stream.device().multiprocessors()),
        by.shares(),
        maps.computeIfAbsent(stack, TensorMap::of),
        arguments);
  }

  /** Adds up what the shares of a product wrote, {@code numbers} each. */
  void add(Stream stream, long out, long partials, int shares, int numbers) {
    stream.launch(add, Math.ceilDiv(numbers, 8 * add.threads()), 1, out, partials, shares, numbers);
  }

  private static int pieces(int tiles, int lines) {
    return tiles * Math.ceilDiv(lines, PIECE_LINES);
  }
}
