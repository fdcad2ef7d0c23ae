package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F16;
import static io.millrace.model.Precision.F8_E4M3;

import io.millrace.gpu.CublasLt.Algorithm;
import io.millrace.gpu.CublasLt.Problem;
import io.millrace.gpu.GroupedProducts.Ending;
import io.millrace.gpu.Matrix.Form;
import io.millrace.model.Precision;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Chooses how each matrix product is computed. A model's runners share the choices. */
final class Products {
  private static final int MOST_OWN_ROWS = 16;
  private static final int CANDIDATES = 8;
  private static final int TIMED_RUNS = 6;

  /** About what memory delivers while the small kernels between two products run. */
  private static final int PREFETCH_BYTES = 8 << 20;

  /** Another algorithm must beat the library's first choice by more than noise. */
  private static final float MARGIN = 0.98f;

  private final CublasLt library;
  private final Map<Problem, Algorithm> chosen = new ConcurrentHashMap<>();
  private final Map<Pair, List<Kernel>> own;
  private final List<Kernel> ownByBlocks;
  private final @Nullable GroupedProducts grouped;

  private record Pair(Precision weights, Precision rows) {}

  /**
   * Where a product reads and writes. Both buffers have room for a whole bucket of rows.
   *
   * @param workspace that of cuBLAS, which other products use for partial sums
   * @param spare room for the rows in FP8, unless the matrix's form is plain
   * @param normed whether the rows come from a norm
   */
  record Operands(long out, long in, int rows, long workspace, long spare, boolean normed) {}

  Products(Resources resources, Kernels kernels) {
    library = new CublasLt(resources);
    own =
        Map.of(
            new Pair(BF16, BF16), ownKernels(kernels, "bf16_bf16"),
            new Pair(F16, F16), ownKernels(kernels, "f16_f16"),
            new Pair(F8_E4M3, BF16), ownKernels(kernels, "fp8_bf16"),
            new Pair(F8_E4M3, F16), ownKernels(kernels, "fp8_f16"));
    ownByBlocks = ownKernels(kernels, "blocks_bf16");
    grouped = kernels.has(GroupedProducts.FILE) ? new GroupedProducts(kernels) : null;
  }

  /** Only for a model that has experts, latent attention or scales for blocks. */
  GroupedProducts grouped() {
    return Objects.requireNonNull(grouped);
  }

  /** Whether a product reads its rows in FP8, and leaves all scales to the kernel after it. */
  static boolean readsFp8(int rows, Matrix matrix) {
    return matrix.precision() == F8_E4M3 && suitsLibrary(rows, matrix);
  }

  /** FP8 weights widen fastest to float16, but only a norm's output is sure to fit its range. */
  static Precision input(int rows, Matrix matrix, boolean normed) {
    if (matrix.precision() != F8_E4M3 || readsFp8(rows, matrix)) {
      return matrix.precision();
    }
    return normed && matrix.form() == Form.PLAIN ? F16 : BF16;
  }

  /** {@code next} is the matrix of the product after this one, which may be fetched early. */
  void multiply(Stream stream, Operands operands, Matrix matrix, @Nullable Matrix next) {
    if (suitsOwnKernel(operands.rows(), matrix)) {
      Pair pair = new Pair(matrix.precision(), input(operands.rows(), matrix, operands.normed()));
      List<Kernel> kernels = matrix.form() == Form.BLOCK_SCALED ? ownByBlocks : own.get(pair);
      stream.launch(
          Objects.requireNonNull(kernels).get((operands.rows() - 1) / 8),
          matrix.outputs() / 16,
          1,
          operands.out(),
          operands.in(),
          matrix.address(),
          matrix.scales(),
          operands.rows(),
          matrix.inputs(),
          next == null ? 0 : next.address(),
          next == null ? 0 : Math.min(PREFETCH_BYTES, next.bytes()));
    } else if (matrix.form() != Form.PLAIN) {
      grouped().multiply(stream, Ending.PLAIN, operands, matrix);
    } else {
      Algorithm algorithm =
          chosen.computeIfAbsent(
              problem(operands, matrix), problem -> library.algorithms(problem, 1).getFirst());
      launch(algorithm, stream, operands, matrix);
    }
  }

  /** Times the library's algorithms, in turn over matrices of one size so that none is cached. */
  void tune(Stream stream, Operands operands, List<Matrix> matrices) {
    Problem problem = problem(operands, matrices.getFirst());
    if (!suitsLibrary(operands.rows(), matrices.getFirst()) || chosen.containsKey(problem)) {
      return;
    }
    try (Resources timers = new Resources(stream.device())) {
      Event start = new Event(timers);
      Event end = new Event(timers);
      float best = Float.POSITIVE_INFINITY;
      int turn = 0;
      for (Algorithm algorithm : library.algorithms(problem, CANDIDATES)) {
        launch(algorithm, stream, operands, matrices.get(turn++ % matrices.size()));
        start.mark(stream);
        for (int run = 0; run < TIMED_RUNS; run++) {
          launch(algorithm, stream, operands, matrices.get(turn++ % matrices.size()));
        }
        end.mark(stream);
        float millis = end.millisSince(start);
        if (millis < best * MARGIN) {
          best = millis;
          chosen.put(problem, algorithm);
        }
      }
    }
  }

  /** For up to 8 rows, and for up to 16. */
  private static List<Kernel> ownKernels(Kernels kernels, String precision) {
    return List.of(
        kernels.find("product", "product_8_" + precision),
        kernels.find("product", "product_16_" + precision));
  }

  private static boolean suitsLibrary(int rows, Matrix matrix) {
    return matrix.form() == Form.PLAIN && !suitsOwnKernel(rows, matrix);
  }

  private static boolean suitsOwnKernel(int rows, Matrix matrix) {
    return rows <= MOST_OWN_ROWS && matrix.outputs() % 16 == 0 && matrix.inputs() % 64 == 0;
  }

  private static Problem problem(Operands operands, Matrix matrix) {
    return new Problem(
        Buckets.of(operands.rows()), matrix.outputs(), matrix.inputs(), matrix.precision());
  }

  private static void launch(Algorithm algorithm, Stream stream, Operands on, Matrix matrix) {
    algorithm.launch(stream, on.out(), on.in(), matrix.address(), on.workspace());
  }
}
