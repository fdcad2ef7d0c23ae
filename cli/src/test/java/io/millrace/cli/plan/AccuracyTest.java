package io.millrace.cli.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.millrace.cli.cost.Card;
import io.millrace.cli.plan.Arrangement.Shared;
import io.millrace.cli.plan.Arrangement.Side;
import io.millrace.model.Quantization;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the predictions to the figures in the tables of docs/plan.md. */
class AccuracyTest {
  enum Figure {
    FIRST_MS,
    BETWEEN_MS,
    TOKENS_A_SECOND
  }

  /** From docs/performance.md. The efficiencies were fitted to these. */
  @ParameterizedTest
  @CsvSource({
    "false,  128,  128,   1, BETWEEN_MS,      5.32",
    "false,  128,  128,   1, FIRST_MS,        14.8",
    "false, 7000,    8,   1, FIRST_MS,        181.9",
    "false, 1000, 1000, 220, TOKENS_A_SECOND, 8116",
    "false,   32,  256, 256, TOKENS_A_SECOND, 23035",
    "true,   128,  128,   1, BETWEEN_MS,      3.18",
    "true,  7000,    8,   1, FIRST_MS,        122.8",
    "true,  1000, 1000, 480, TOKENS_A_SECOND, 15768",
    "true,  2048,  128, 448, TOKENS_A_SECOND, 3422"
  })
  void theMeasured8bFiguresArePredictedWithinAFifth(
      boolean fp8, int input, int output, int streams, Figure figure, double measured) {
    Worker worker = Shapes.worker("llama-8b", fp8 ? Shapes.FP8 : Quantization.NONE, Card.H100, 1);
    assertThat(predict(worker, input, output, streams, figure))
        .isCloseTo(measured, withinPercentage(20));
  }

  /** From docs/performance.md too, but nothing was fitted to these. */
  @ParameterizedTest
  @CsvSource({
    "  7000,  128,   1, FIRST_MS,        941.9",
    "  7000,  128,   1, BETWEEN_MS,      18.96",
    "  3000,  149,   1, FIRST_MS,        380.4",
    "  3000,  149,   1, BETWEEN_MS,      18.56",
    "128000,   16,   1, FIRST_MS,        59100",
    "128000,   16,   1, BETWEEN_MS,      24.43",
    "  3000,  149,  32, TOKENS_A_SECOND, 304.5",
    "  1000, 1000, 192, TOKENS_A_SECOND, 2920"
  })
  void theMeasured70bFiguresArePredictedWithinAFifth(
      int input, int output, int streams, Figure figure, double measured) {
    Worker worker = Shapes.worker("llama-70b", Shapes.FP8, Card.H200, 1);
    assertThat(predict(worker, input, output, streams, figure))
        .isCloseTo(measured, withinPercentage(20));
  }

  /** Those of one stream: with more, random routers touch fewer experts than a plan expects. */
  @ParameterizedTest
  @CsvSource({
    "llama-8b-blocks,      7000, FIRST_MS,   145",
    "qwen3-30b-a3b,         128, BETWEEN_MS, 3.48",
    "qwen3-30b-a3b,        4000, FIRST_MS,   66.1",
    "deepseek-v3-6-layers,  128, BETWEEN_MS, 2.62",
    "deepseek-v3-6-layers, 4000, FIRST_MS,   80.7"
  })
  void theMeasuredFiguresOfGroupedProductsArePredictedWithinAFifth(
      String shape, int input, Figure figure, double measured) {
    Worker worker = Shapes.worker(shape, Quantization.NONE, Card.H100, 1);
    assertThat(predict(worker, input, 128, 1, figure)).isCloseTo(measured, withinPercentage(20));
  }

  /** Those of TensorRT-LLM on one H200, and of NVIDIA NIM on two H100s. */
  @ParameterizedTest
  @CsvSource({
    "H200, 1,  128,  128, 512, TOKENS_A_SECOND, 3803",
    "H200, 1,  128, 2048, 512, TOKENS_A_SECOND, 4336",
    "H200, 1, 1000, 1000, 512, TOKENS_A_SECOND, 2909",
    "H200, 1, 2048,  128, 512, TOKENS_A_SECOND, 442",
    "H100, 2, 5000,  500,   1, FIRST_MS,        407",
    "H100, 2, 5000,  500,   1, BETWEEN_MS,      18.6"
  })
  void otherEnginesPublished70bFiguresAreWithinAFifth(
      Card card, int gpus, int input, int output, int streams, Figure figure, double published) {
    Worker worker = Shapes.worker("llama-70b", Shapes.FP8, card, gpus);
    assertThat(predict(worker, input, output, streams, figure))
        .isCloseTo(published, withinPercentage(20));
  }

  /** The sizes that servers logged. */
  @ParameterizedTest
  @CsvSource({
    "llama-8b,        false, H100,  457728",
    "llama-8b,        true,  H100, 1006656",
    "llama-8b-blocks, false, H100,  505472",
    "llama-70b,       true,  H200,  402816",
    "qwen3-30b-a3b,   false, H100,  200000"
  })
  void thePoolHoldsWhatTheMeasuredOnesDid(String shape, boolean fp8, Card card, long tokens) {
    Worker worker = Shapes.worker(shape, fp8 ? Shapes.FP8 : Quantization.NONE, card, 1);
    assertThat(worker.kvTokens()).isCloseTo(tokens, withinPercentage(3));
  }

  private static double predict(Worker worker, int input, int output, int streams, Figure figure) {
    Demand demand = Shapes.demand(input, output, new Demand.Streams(streams));
    Forecast forecast = new Shared(new Side(1, worker)).under(demand).orElseThrow();
    return switch (figure) {
      case FIRST_MS -> forecast.firstToken() * 1e3;
      case BETWEEN_MS -> forecast.betweenTokens() * 1e3;
      case TOKENS_A_SECOND -> forecast.requestsPerSecond() * output;
    };
  }
}
