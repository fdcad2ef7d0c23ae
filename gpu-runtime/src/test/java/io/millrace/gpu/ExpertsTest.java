package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Limits;
import io.millrace.gpu.DeviceWeights.Routed;
import io.millrace.gpu.DeviceWeights.Stack;
import io.millrace.gpu.Matrix.Form;
import io.millrace.model.Expert;
import io.millrace.model.Op;
import io.millrace.model.Router;
import io.millrace.model.Router.Scoring;
import io.millrace.model.Value;
import io.millrace.model.Weight;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExpertsTest {
  private static final int HIDDEN = 256;
  private static final int CHOSEN = 8;
  private static final int MOST_ROWS = 1700;

  /** A row's first numbers are its router's logits, so rounding cannot change what it chooses. */
  @ParameterizedTest
  @CsvSource({
    "128, SOFTMAX, 1, 1, true, 0, 128, PLAIN, 48, false",
    "128, SOFTMAX, 1, 1, true, 0, 128, PLAIN, 64, true",
    "60, SOFTMAX, 1, 1, false, 30, 15, ROW_SCALED, 48, false",
    "60, SOFTMAX, 1, 1, false, 30, 15, ROW_SCALED, 128, true",
    "256, SIGMOID, 8, 4, true, 64, 32, BLOCK_SCALED, 48, false",
    "256, SIGMOID, 8, 4, true, 64, 32, BLOCK_SCALED, 128, true"
  })
  void rowsGetTheSumOverTheHeldExpertsThatTheRulesChoose(
      int count,
      Scoring scoring,
      int groups,
      int kept,
      boolean normalized,
      int first,
      int held,
      Form form,
      int inner,
      boolean hopper) {
    var sizes = new ExpertShape(count, CHOSEN, groups, kept, inner);
    Shape shape = new Shape(1, HIDDEN, 1, 1, 64, inner, 64, false, false, null, sizes);
    try (Workbench bench = new Workbench(shape, new Limits(MOST_ROWS, 1, 1))) {
      Random random = new Random(count);
      float[] bias = new float[count];
      for (int i = 0; i < count && scoring == Scoring.SIGMOID; i++) {
        bias[i] = random.nextFloat(-0.1f, 0.1f);
      }
      Router router =
          new Router(
              Weight.matrix("gate", count, HIDDEN),
              scoring,
              null,
              groups,
              kept,
              CHOSEN,
              normalized,
              2.5f);
      RandomMatrix up = RandomMatrix.of(bench, random, held * 2 * inner, HIDDEN, form);
      RandomMatrix down = RandomMatrix.of(bench, random, held * HIDDEN, inner, form);
      Value any = new Value(0, HIDDEN);
      Expert unread = new Expert(router.gate(), router.gate(), router.gate());
      Routed layer =
          new Routed(
              new Op.Experts(any, router, first, Collections.nCopies(held, unread), 0, any),
              identity(bench, sizes.routerWidth()),
              bench.upload(bias),
              new Stack(up.matrix(), down.matrix()),
              null);
      Kernels kernels = bench.kernels(shape, hopper);
      Workspace at = bench.workspace;
      Experts experts =
          new Experts(
              bench.stream, kernels, new Products(bench.resources, kernels), shape, at.experts);

      for (int rows : new int[] {1, 61, 300, MOST_ROWS}) {
        boolean rowsInFp8 = hopper && form != Form.PLAIN && rows * CHOSEN / count > 8;
        float[] in = Workbench.gaussians(random, rows * HIDDEN);
        if (rows > 1) {
          Arrays.fill(in, 0, HIDDEN, Float.NaN);
        }
        bench.write(at.normed, in, BF16);
        bench.poison(at.update, 2L * rows * HIDDEN);
        experts.route(rows, at.normed, layer, 0);
        experts.run(rows, at.normed, layer, 0);
        experts.combine(rows, at.update, 0, layer);
        float[] actual = bench.readBf16(at.update, rows * HIDDEN);
        for (int row = rows > 1 ? 1 : 0; row < rows; row++) {
          double[] x = Workbench.slice(in, row * HIDDEN, HIDDEN);
          double[] expected = new double[HIDDEN];
          Map<Integer, Double> factors = choose(router, x, bias);
          factors.keySet().removeIf(expert -> !layer.op().holds(expert));
          factors.forEach(
              (expert, factor) -> {
                double[] gated = up.gated(x, (expert - first) * 2 * inner, inner);
                double[] out = down.times(gated, (expert - first) * HIDDEN, HIDDEN);
                Arrays.setAll(expected, i -> expected[i] + factor * out[i]);
              });
          if (factors.isEmpty()) {
            assertThat(Workbench.slice(actual, row * HIDDEN, HIDDEN)).containsOnly(0);
          } else {
            assertThat(Workbench.relativeError(actual, row * HIDDEN, expected))
                .as("row %d of %d", row, rows)
                .isLessThan(rowsInFp8 ? 0.12 : 2e-2);
          }
        }
      }
    }
  }

  private static Matrix identity(Workbench bench, int outputs) {
    float[] weights = new float[outputs * HIDDEN];
    for (int i = 0; i < outputs; i++) {
      weights[i * HIDDEN + i] = 1;
    }
    return new Matrix(bench.upload(weights, BF16), BF16, outputs, HIDDEN);
  }

  private static Map<Integer, Double> choose(Router router, double[] logits, float[] bias) {
    int count = router.experts();
    int size = count / router.groups();
    double total = Arrays.stream(logits, 0, count).map(Math::exp).sum();
    double[] scores =
        Arrays.stream(logits, 0, count)
            .map(
                x ->
                    router.scoring() == Scoring.SOFTMAX
                        ? Math.exp(x) / total
                        : 1 / (1 + Math.exp(-x)))
            .toArray();
    IntToDoubleFunction merit = expert -> scores[expert] + bias[expert];
    List<Integer> groups =
        best(
            IntStream.range(0, router.groups()),
            group ->
                best(IntStream.range(group * size, (group + 1) * size), merit, 2).stream()
                    .mapToDouble(merit::applyAsDouble)
                    .sum(),
            router.keptGroups());
    List<Integer> chosen =
        best(IntStream.range(0, count).filter(i -> groups.contains(i / size)), merit, CHOSEN);
    double sum = router.normalized() ? chosen.stream().mapToDouble(i -> scores[i]).sum() : 1;
    Map<Integer, Double> factors = new HashMap<>();
    chosen.forEach(expert -> factors.put(expert, scores[expert] / sum * router.scale()));
    return factors;
  }

  private static List<Integer> best(IntStream among, IntToDoubleFunction merit, int count) {
    return among
        .boxed()
        .sorted(Comparator.comparingDouble(i -> -merit.applyAsDouble(i)))
        .limit(count)
        .toList();
  }
}
