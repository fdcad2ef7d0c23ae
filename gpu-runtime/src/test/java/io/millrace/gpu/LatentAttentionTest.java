package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static org.assertj.core.api.Assertions.assertThat;

import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Slice;
import io.millrace.gpu.DeviceWeights.LatentHeads;
import io.millrace.gpu.DeviceWeights.Norm;
import io.millrace.gpu.Matrix.Form;
import io.millrace.model.Op;
import io.millrace.model.Value;
import io.millrace.model.Weight;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LatentAttentionTest {
  private static final int HIDDEN = 64;
  private static final int CONTEXT = 768;
  private static final int PAGES = CONTEXT / Shape.PAGE_TOKENS;
  private static final float SCALE = 0.1f;

  /**
   * The chunk of each of two sequences, step by step. They end on and beside page edges. The last
   * two steps are only for models with few heads.
   */
  private static final int[][] STEPS = {
    {1, 63}, {30, 1}, {1, 1}, {2, 200}, {1, 1}, {1, 3}, {700, 1}, {1, 1}
  };

  @ParameterizedTest
  @CsvSource({
    "128, 512, 128, 64, true, false, true",
    "16, 512, 128, 64, true, false, true",
    "16, 512, 128, 64, true, true, true",
    "40, 512, 64, 64, false, true, true",
    "128, 512, 128, 64, true, false, false",
    "16, 512, 128, 64, true, true, false",
    "3, 64, 32, 32, false, false, false",
    "40, 128, 64, 16, false, true, false"
  })
  void raggedStepsOverAPoolOfNansMatchAPlainSoftmax(
      int heads,
      int rank,
      int plain,
      int turned,
      boolean interleaved,
      boolean fp8,
      boolean hopper) {
    if (fp8) {
      Workbench.requireFp8();
    }
    LatentShape sizes = new LatentShape(0, rank, plain, turned);
    Shape shape = new Shape(2, HIDDEN, heads, 1, plain, 64, 64, fp8, false, sizes, null);
    try (Workbench bench = new Workbench(shape, new Limits(CONTEXT, 2, CONTEXT))) {
      Trial trial = new Trial(bench, shape, bench.kernels(shape, hopper), interleaved);
      int[][] tables = new int[2][PAGES];
      Arrays.setAll(tables[0], i -> 2 * (PAGES - 1 - i));
      Arrays.setAll(tables[1], i -> 2 * i + 1);
      int[] done = new int[2];
      for (int[] chunks : Arrays.copyOf(STEPS, STEPS.length - (heads > 16 ? 2 : 0))) {
        List<Slice> step = new ArrayList<>();
        for (int i = 0; i < chunks.length; i++) {
          step.add(new Slice(new int[chunks[i]], done[i], tables[i], null));
          done[i] += chunks[i];
        }
        trial.assertStep(step);
      }
    }
  }

  private static final class Trial {
    private final Workbench bench;
    private final Shape shape;
    private final LatentShape sizes;
    private final boolean interleaved;
    private final float[] frequencies;
    private final float[] normScale;
    private final float[][] normed = new float[2][];
    private final float[][] compressed = new float[2][];
    private final RandomMatrix query;
    private final RandomMatrix keys;
    private final RandomMatrix values;
    private final LatentHeads heads;
    private final LatentAttention attention;

    Trial(Workbench bench, Shape shape, Kernels kernels, boolean interleaved) {
      this.bench = bench;
      this.shape = shape;
      this.interleaved = interleaved;
      sizes = shape.latent();
      Random random = new Random(shape.heads());
      frequencies = new float[sizes.turned() / 2];
      for (int i = 0; i < frequencies.length; i++) {
        frequencies[i] = (float) Math.pow(0.8, i);
      }
      normScale = new float[sizes.rank()];
      for (int i = 0; i < normScale.length; i++) {
        normScale[i] = random.nextFloat(0.25f, 0.75f);
      }
      Arrays.setAll(normed, _ -> Workbench.gaussians(random, CONTEXT * HIDDEN));
      Arrays.setAll(compressed, _ -> Workbench.gaussians(random, CONTEXT * sizes.width()));
      query =
          RandomMatrix.of(bench, random, shape.heads() * sizes.queryWidth(), HIDDEN, Form.PLAIN);
      keys =
          RandomMatrix.of(bench, random, shape.heads() * sizes.rank(), sizes.plain(), Form.PLAIN);
      values = RandomMatrix.of(bench, random, shape.attendedWidth(), sizes.rank(), Form.PLAIN);
      Value any = new Value(0, 1);
      heads =
          new LatentHeads(
              new Op.LatentAttention(
                  any,
                  any,
                  any,
                  Weight.vector("", 1),
                  shape.heads(),
                  frequencies,
                  interleaved,
                  1,
                  SCALE,
                  any),
              null,
              query.matrix(),
              new Norm(bench.upload(normScale), 0, 0),
              keys.matrix(),
              values.matrix(),
              bench.upload(new Rotation(frequencies, new int[frequencies.length]).turns()),
              0.25f);
      long poolBytes = 2 * PAGES * shape.pageBytes();
      long pool = bench.resources.allocate(poolBytes, "pages");
      bench.poison(pool, poolBytes);
      attention =
          new LatentAttention(
              bench.stream,
              kernels,
              new Products(bench.resources, kernels),
              shape,
              bench.workspace,
              pool);
    }

    void assertStep(List<Slice> step) {
      Workspace at = bench.workspace;
      int rows = 0;
      for (int i = 0; i < step.size(); i++) {
        write(at.normed, rows, normed[i], HIDDEN, step.get(i));
        write(at.wide, rows, compressed[i], sizes.width(), step.get(i));
        rows += step.get(i).tokens().length;
      }
      bench.poison(at.narrow, 2L * rows * shape.attendedWidth());
      attention.launch(bench.describe(step).layout(), heads);
      float[] actual = bench.readBf16(at.narrow, rows * shape.attendedWidth());
      int row = 0;
      for (int i = 0; i < step.size(); i++) {
        Slice slice = step.get(i);
        double[][] kept = kept(i, slice.end());
        for (int position = slice.position(); position < slice.end(); position++, row++) {
          // One head of each row of a long chunk is enough, and keeps the reference quick.
          int stride = slice.tokens().length > 10 ? shape.heads() : 1;
          for (int head = position % stride; head < shape.heads(); head += stride) {
            int offset = (row * shape.heads() + head) * shape.headWidth();
            assertThat(Workbench.relativeError(actual, offset, attend(i, kept, position, head)))
                .as("head %d at %d, in a chunk of %d", head, position, slice.tokens().length)
                .isLessThan(shape.fp8Kv() ? 0.15 : 2e-2);
          }
        }
      }
    }

    private void write(long buffer, int row, float[] numbers, int width, Slice slice) {
      float[] chunk = Arrays.copyOfRange(numbers, slice.position() * width, slice.end() * width);
      bench.write(buffer + 2L * row * width, chunk, BF16);
    }

    /** Each token's normalized latent, and then its turned key. */
    private double[][] kept(int sequence, int tokens) {
      double[][] kept = new double[tokens][];
      for (int token = 0; token < tokens; token++) {
        double[] x = Workbench.slice(compressed[sequence], token * sizes.width(), sizes.width());
        double size =
            Math.sqrt(Arrays.stream(x, 0, sizes.rank()).map(a -> a * a).average().orElseThrow());
        for (int i = 0; i < sizes.rank(); i++) {
          x[i] *= normScale[i] / size;
        }
        kept[token] = turn(x, sizes.rank(), token);
      }
      return kept;
    }

    private double[] attend(int sequence, double[][] kept, int position, int head) {
      double[] in = Workbench.slice(normed[sequence], position * HIDDEN, HIDDEN);
      double[] q =
          turn(
              query.times(in, head * sizes.queryWidth(), sizes.queryWidth()),
              sizes.plain(),
              position);
      double[] ofLatent =
          keys.times(Arrays.copyOf(q, sizes.plain()), head * sizes.rank(), sizes.rank());
      double[] mean = new double[sizes.rank()];
      double total = 0;
      for (int token = 0; token <= position; token++) {
        double score = 0;
        for (int i = 0; i < sizes.width(); i++) {
          score +=
              kept[token][i]
                  * (i < sizes.rank() ? ofLatent[i] : q[sizes.plain() + i - sizes.rank()]);
        }
        double weight = Math.exp(score * SCALE);
        total += weight;
        for (int i = 0; i < mean.length; i++) {
          mean[i] += weight * kept[token][i];
        }
      }
      for (int i = 0; i < mean.length; i++) {
        mean[i] /= total;
      }
      return values.times(mean, head * shape.headWidth(), shape.headWidth());
    }

    private double[] turn(double[] x, int first, int position) {
      for (int pair = 0; pair < frequencies.length; pair++) {
        int a = first + (interleaved ? 2 * pair : pair);
        int b = a + (interleaved ? 1 : frequencies.length);
        double angle = position * frequencies[pair];
        double low = x[a];
        x[a] = low * Math.cos(angle) - x[b] * Math.sin(angle);
        x[b] = x[b] * Math.cos(angle) + low * Math.sin(angle);
      }
      return x;
    }
  }
}
