package io.millrace.gpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.millrace.engine.backend.LoadedModel;
import io.millrace.model.Model;
import io.millrace.model.ModelFolder;
import io.millrace.model.Quantization;
import io.millrace.testkit.Prose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random weights have no outliers, so only real ones show what rounding costs. */
class PerplexityTest {
  private final Prose prose = Prose.read();

  @ParameterizedTest
  @CsvSource({"a few tokens, 8, 1", "many tokens, 64, 1", "prompt chunks, 32, 2"})
  void fp8RaisesPerplexityByAtMostThreePercent(String steps, int slices, int sliceTokens) {
    Workbench.requireFp8();
    Model model = ModelFolder.resolve(prose.model()).load();
    double plain = perplexity(model, slices, sliceTokens);
    double weights = perplexity(model.with(new Quantization(true, false)), slices, sliceTokens);
    double kv = perplexity(model.with(new Quantization(false, true)), slices, sliceTokens);
    double both = perplexity(model.with(new Quantization(true, true)), slices, sliceTokens);
    System.out.printf(
        "Perplexity in steps of %s: float32 %.3f, bf16 %.3f; FP8 weights %+.2f%%, KV %+.2f%%, both %+.2f%%%n",
        steps,
        prose.perplexity(),
        plain,
        100 * (weights / plain - 1),
        100 * (kv / plain - 1),
        100 * (both / plain - 1));

    assertThat(plain).isCloseTo(prose.perplexity(), withinPercentage(0.5));
    assertThat(new double[] {weights, kv, both}).doesNotContain(plain);
    assertThat(Math.max(both, Math.max(weights, kv))).isBetween(0.0, 1.03 * plain);
  }

  private double perplexity(Model model, int slices, int sliceTokens) {
    try (LoadedModel loaded = new CudaBackend().load(model, 0)) {
      return prose.perplexity(loaded, slices, sliceTokens);
    }
  }
}
