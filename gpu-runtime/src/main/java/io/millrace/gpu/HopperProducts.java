package io.millrace.gpu;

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

  private final Map<Matrix, TensorMap> maps = new ConcurrentHashMap<>();
  private final Kernel ofBf16;
  private final Kernel ofFp8;
  private final Kernel round;

  HopperProducts(Kernels kernels) {
    ofBf16 = kernels.find(FILE, FILE + "_bf16", SHARED_BYTES);
    ofFp8 = kernels.find(FILE, FILE + "_fp8", SHARED_BYTES);
    round = kernels.find(FILE, "round_rows");
  }

  /** Ranks have equal shards, so such a row also begins where a checkpoint's block does. */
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
   * @param problem the fields of the kernel's {@code Problem}
   * @param lines how many each matrix of the stack has
   * @param inScales what {@link #round} returned, if the stack is in FP8
   */
  void launch(Stream stream, Matrix stack, long[] problem, int tiles, int lines, long inScales) {
    long[] arguments = Arrays.copyOf(problem, problem.length + 2);
    arguments[problem.length] = inScales;
    arguments[problem.length + 1] = tiles;
    stream.launch(
        stack.precision() == Precision.BF16 ? ofBf16 : ofFp8,
        Math.min(tiles * Math.ceilDiv(lines, PIECE_LINES), stream.device().multiprocessors()),
        maps.computeIfAbsent(stack, TensorMap::of),
        arguments);
  }
}
