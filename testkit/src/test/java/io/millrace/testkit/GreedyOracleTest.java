package io.millrace.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.millrace.testkit.GreedyOracle.Case;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GreedyOracleTest {
  private final Case known = GreedyOracle.of(GreedyOracle.GPT2).cases().getFirst();

  @ParameterizedTest
  @ValueSource(strings = {GreedyOracle.GPT2, GreedyOracle.SMOLLM2})
  void eachModelHasTwentyPromptsOfSixtyFourTokens(String id) {
    assertThat(GreedyOracle.of(id).cases())
        .hasSize(20)
        .allSatisfy(each -> assertThat(each.assertMatches(each.tokens(), 0)).isEqualTo(64));
  }

  @Test
  void aRunnerUpIsForgivenOnlyWithinTheNearTie() {
    int[] actual = Arrays.copyOf(Arrays.copyOf(known.tokens(), 10), 64);
    actual[10] = known.runnersUp()[10][0];
    double margin = known.margins()[10][0];
    assertThat(known.assertMatches(actual, margin)).isEqualTo(10);
    assertThatThrownBy(() -> known.assertMatches(actual, margin * 0.99))
        .hasMessageContaining("10 tokens matched");
  }

  @Test
  void anotherTokenOrAShortAnswerIsNeverForgiven() {
    int[] actual = known.tokens().clone();
    actual[63] = 49_999;
    assertThatThrownBy(() -> known.assertMatches(actual, 100)).isInstanceOf(AssertionError.class);
    assertThatThrownBy(() -> known.assertMatches(Arrays.copyOf(actual, 63), 100))
        .isInstanceOf(AssertionError.class);
  }
}
