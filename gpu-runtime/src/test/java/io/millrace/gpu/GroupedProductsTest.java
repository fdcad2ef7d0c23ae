package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Limits;
import io.millrace.gpu.GroupedProducts.Ending;
import io.millrace.gpu.GroupedProducts.Grouping;
import io.millrace.gpu.GroupedProducts.Input;
import io.millrace.gpu.GroupedProducts.Rows;
import io.millrace.gpu.GroupedProducts.Tiling;
import io.millrace.gpu.Matrix.Form;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GroupedProductsTest {
  private static final Shape SHAPE = new Shape(1, 64, 1, 1, 64, 64, 64);
  private static final int ROWS = 141;

  /**
   * Widths end within tiles and stages, and the longest goes round the stages more than once. The
   * widest gives each of Hopper's blocks several pieces.
   */
  @ParameterizedTest
  @CsvSource({
    "32, 16, false",
    "96, 192, false",
    "288, 336, false",
    "160, 2048, false",
    "32, 128, true",
    "96, 192, true",
    "288, 384, true",
    "160, 2048, true",
    "9760, 128, true"
  })
  void everyTilingFormAndEndingMatchesAPlainSum(int outputs, int inputs, boolean hopper) {
    try (Workbench bench = new Workbench(SHAPE, new Limits(1, 1, 1))) {
      Random random = new Random(inputs);
      var products = new GroupedProducts(bench.kernels(SHAPE, hopper, GroupedProducts.FILE));
      float[] in = Workbench.roundableGaussians(random, 2 * ROWS * inputs);
      long spare = bench.resources.allocate(HopperProducts.roundedBytes(in.length), "rounded rows");
      Input from = new Input(new Rows(bench.upload(in, BF16), inputs), 1, spare);
      long out = bench.resources.allocate(4L * 2 * ROWS * outputs, "a product");
      for (Form form : Form.values()) {
        RandomMatrix stack = RandomMatrix.of(bench, random, 2 * outputs, inputs, form);
        for (Ending ending : Ending.values()) {
          int width = ending == Ending.GATED ? outputs / 2 : outputs;
          double[][] expected = new double[2 * ROWS][];
          Arrays.setAll(
              expected,
              slot -> {
                double[] row = Workbench.slice(in, slot * inputs, inputs);
                int first = slot % 2 * outputs;
                return ending == Ending.GATED
                    ? stack.gated(row, first, width)
                    : stack.times(row, first, width);
              });
          for (Tiling tiling : Tiling.values()) {
            bench.poison(out, 4L * 2 * ROWS * outputs);
            Grouping by =
                new Grouping(tiling, 2, 2 * Math.ceilDiv(ROWS, tiling.rows), 2 * ROWS, 0, 0);
            products.multiply(bench.stream, ending, out, from, stack.matrix(), by);
            int count = 2 * ROWS * width;
            float[] actual =
                ending == Ending.FLOATS ? bench.readFloats(out, count) : bench.readBf16(out, count);
            double[] all = Arrays.stream(expected).flatMapToDouble(Arrays::stream).toArray();
            assertThat(Workbench.relativeError(actual, 0, all))
                .as("%s, %s, %s", form, ending, tiling)
                .isLessThan(form == Form.PLAIN ? 3e-3 : 8e-3);
          }
        }
      }
    }
  }
}
