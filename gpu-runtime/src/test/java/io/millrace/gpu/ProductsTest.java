package io.millrace.gpu;

import static io.millrace.model.Precision.F8_E4M3;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Limits;
import io.millrace.gpu.Matrix.Form;
import io.millrace.gpu.Products.Operands;
import io.millrace.model.Precision;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProductsTest {
  private static final Shape SHAPE = new Shape(1, 64, 1, 1, 64, 64, 64);
  private static final int MOST_ROWS = 48;
  private static final int TWO_TILES = 131;

  @ParameterizedTest
  @CsvSource({"64, 64", "960, 576", "48, 4096", "32, 14336", "4800, 1088", "72, 40"})
  void everyRowCountMatchesAPlainSum(int outputs, int inputs) {
    try (Workbench bench = new Workbench(SHAPE, new Limits(1, 1, 1))) {
      Random random = new Random(inputs);
      float[] weights = Workbench.gaussians(random, outputs * inputs);
      float[] rowsIn = Workbench.gaussians(random, MOST_ROWS * inputs);
      long out = bench.resources.allocate(4L * MOST_ROWS * outputs, "a product");
      Products products = new Products(bench.resources, new Kernels(bench.resources, SHAPE));

      for (int rows : new int[] {1, 2, 3, 8, 9, 16, 17, 33, MOST_ROWS}) {
        double[] expected = plainSums(rowsIn, weights, rows, inputs);
        for (Precision precision : List.of(Precision.BF16, Precision.F16)) {
          Matrix matrix = new Matrix(bench.upload(weights, precision), precision, outputs, inputs);
          long in = bench.upload(rowsIn, precision);
          Operands operands = new Operands(out, in, rows, bench.workspace.library, 0, false);
          products.tune(bench.stream, operands, List.of(matrix));
          bench.poison(out, 4L * MOST_ROWS * outputs);
          products.multiply(bench.stream, operands, matrix, matrix);
          boolean exact = precision == Precision.F16;
          float[] actual =
              exact ? bench.readFloats(out, expected.length) : bench.readBf16(out, expected.length);
          assertThat(Workbench.relativeError(actual, 0, expected))
              .as("%d rows in %s", rows, precision)
              .isLessThan(exact ? 1e-4 : 4e-3);
        }
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"64, 64", "960, 576", "48, 4096", "32, 14336", "4800, 1088", "80, 48"})
  void fp8WeightsMatchAPlainSumWithTheirScalesAppliedOrLeft(int outputs, int inputs) {
    Workbench.requireFp8();
    try (Workbench bench = new Workbench(SHAPE, new Limits(1, 1, 1))) {
      Random random = new Random(inputs);
      float[] weights = Workbench.fp8Gaussians(random, outputs * inputs);
      float[] rowsIn = Workbench.fp8Gaussians(random, MOST_ROWS * inputs);
      float[] scales = Workbench.gaussians(random, outputs);
      long out = bench.resources.allocate(2L * MOST_ROWS * outputs, "a product");
      Matrix matrix =
          new Matrix(
              bench.upload(weights, F8_E4M3),
              F8_E4M3,
              outputs,
              inputs,
              bench.resources.allocate(4L * outputs, "scales"));
      bench.write(matrix.scales(), MemorySegment.ofArray(scales));
      Products products = new Products(bench.resources, new Kernels(bench.resources, SHAPE));

      for (int rows : new int[] {1, 2, 3, 8, 9, 16, 17, 33, MOST_ROWS}) {
        boolean left = Products.readsFp8(rows, matrix);
        double[] expected = plainSums(rowsIn, weights, rows, inputs);
        Arrays.setAll(expected, i -> expected[i] * (left ? 1 : scales[i % outputs]));
        for (boolean normed : new boolean[] {false, true}) {
          long in = bench.upload(rowsIn, Products.input(rows, matrix, normed));
          Operands operands = new Operands(out, in, rows, bench.workspace.library, 0, normed);
          products.tune(bench.stream, operands, List.of(matrix));
          bench.poison(out, 2L * MOST_ROWS * outputs);
          products.multiply(bench.stream, operands, matrix, matrix);
          assertThat(Workbench.relativeError(bench.readBf16(out, expected.length), 0, expected))
              .as("%d rows", rows)
              .isLessThan(left ? 1e-2 : 4e-3);
        }
      }
    }
  }

  /** On Hopper, blocks share the long inputs of a few outputs, evenly or not. */
  @ParameterizedTest
  @CsvSource({"64, 64", "960, 576", "48, 4096", "32, 14336", "80, 48", "2112, 1664"})
  void otherFormsOfFp8ApplyTheirScalesAtEveryRowCount(int outputs, int inputs) {
    Workbench.requireFp8();
    try (Workbench bench = new Workbench(SHAPE, new Limits(1, 1, 1))) {
      Random random = new Random(inputs);
      float[] rowsIn = Workbench.roundableGaussians(random, TWO_TILES * inputs);
      long in = bench.upload(rowsIn, Precision.BF16);
      long out = bench.resources.allocate(2L * TWO_TILES * outputs, "a product");
      long spare =
          bench.resources.allocate(HopperProducts.roundedBytes(rowsIn.length), "rounded rows");
      Products products =
          new Products(bench.resources, new Kernels(bench.resources, SHAPE, GroupedProducts.FILE));

      for (Form form : List.of(Form.ROW_SCALED, Form.BLOCK_SCALED)) {
        RandomMatrix scaled = RandomMatrix.of(bench, random, outputs, inputs, form);
        for (int rows : new int[] {1, 8, 9, 16, 17, MOST_ROWS, TWO_TILES}) {
          double[] expected = plainSums(rowsIn, scaled.weights(), rows, inputs);
          bench.poison(out, 2L * TWO_TILES * outputs);
          products.multiply(
              bench.stream,
              new Operands(out, in, rows, bench.workspace.library, spare, true),
              scaled.matrix(),
              null);
          assertThat(Workbench.relativeError(bench.readBf16(out, expected.length), 0, expected))
              .as("%d rows, %s", rows, form)
              .isLessThan(8e-3);
        }
      }
    }
  }

  private static double[] plainSums(float[] rowsIn, float[] weights, int rows, int inputs) {
    int outputs = weights.length / inputs;
    double[] sums = new double[rows * outputs];
    for (int i = 0; i < sums.length; i++) {
      for (int k = 0; k < inputs; k++) {
        sums[i] += rowsIn[i / outputs * inputs + k] * weights[i % outputs * inputs + k];
      }
    }
    return sums;
  }
}
