package io.millrace.gpu;

import io.millrace.gpu.CublasLt.Algorithm;
import io.millrace.gpu.CublasLt.Problem;
import io.millrace.model.Precision;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Chooses how each matrix product is computed. A model's runners share the choices. */
final class Products {
  private final int MOST_OWN_ROWS = Integer.getInteger("x.own", 16);
  private final int CANDIDATES = Integer.getInteger("x.cands", 8);
  private static final int TIMED_RUNS = 6;
  private final int PREFETCH_BYTES = Integer.getInteger("x.next", 8) << 20;
  private final int own = Integer.getInteger("x.self", 0);

  /** Another algorithm must beat the library's first choice by more than noise. */
  private static final float MARGIN = 0.98f;

  private final CublasLt library;
  private final Map<Problem, Algorithm> chosen = new ConcurrentHashMap<>();
  private final Map<Precision, List<Kernel>> byOctets;

  /** Where a product reads and writes. Both buffers have room for a whole bucket of rows. */
  record Operands(long out, Precision result, long in, int rows, long workspace) {}

  Products(Resources resources, Kernels kernels) {
    library = new CublasLt(resources);
    byOctets =
        Map.of(
            Precision.BF16,
            List.of(
                kernels.find("product", "product_8_bf16"),
                kernels.find("product", "product_16_bf16")),
            Precision.F32,
            List.of(
                kernels.find("product", "product_8_f32"),
                kernels.find("product", "product_16_f32")));
  }

  /** {@code next} is the matrix of the product after this one, which may be fetched early. */
  void multiply(Stream stream, Operands operands, Matrix matrix, @Nullable Matrix next) {
    if (suitsOwnKernel(operands, matrix)) {
      stream.launch(
          java.util.Objects.requireNonNull(byOctets.get(operands.result())).get((operands.rows() - 1) / 8),
          matrix.outputs() / 16,
          1,
          operands.out(),
          operands.in(),
          matrix.address(),
          operands.rows(),
          matrix.inputs(),
          next == null ? 0 : next.address(),
          next == null ? 0 : Math.min(PREFETCH_BYTES, next.bytes()),
          own);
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
    if (suitsOwnKernel(operands, matrices.getFirst()) || chosen.containsKey(problem)) {
      return;
    }
    try (Resources timers = new Resources(stream.device())) {
      Event start = new Event(timers);
      Event end = new Event(timers);
      float best = Float.POSITIVE_INFINITY;
      int turn = 0;
      StringBuilder x = new StringBuilder();
      for (Algorithm algorithm : library.algorithms(problem, CANDIDATES)) {
        for (int run = -1; run < TIMED_RUNS; run++) {
          launch(algorithm, stream, operands, matrices.get(turn++ % matrices.size()));
          if (run < 0) {
            start.mark(stream);
          }
        }
        end.mark(stream);
        float millis = end.millisSince(start);
        x.append(" %.1f".formatted(millis * 1000 / TIMED_RUNS));
        if (millis < best * MARGIN) {
          best = millis;
          chosen.put(problem, algorithm);
        }
      }
      if (Boolean.getBoolean("x.log")) System.err.println("tune " + problem.rows() + "x" + problem.outputs() + "x" + problem.inputs() + x);
    }
  }

  private boolean suitsOwnKernel(Operands operands, Matrix matrix) {
    return operands.rows() <= MOST_OWN_ROWS
        && matrix.outputs() % 16 == 0
        && matrix.inputs() % 64 == 0;
  }

  private static Problem problem(Operands operands, Matrix matrix) {
    return new Problem(
        Buckets.of(operands.rows()), matrix.outputs(), matrix.inputs(), operands.result());
  }

  private static void launch(Algorithm algorithm, Stream stream, Operands on, Matrix matrix) {
    algorithm.launch(stream, on.out(), on.in(), matrix.address(), on.workspace());
  }
}
