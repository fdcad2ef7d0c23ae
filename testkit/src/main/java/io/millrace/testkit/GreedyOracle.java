package io.millrace.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** What transformers generates greedily from a real model, in float32. */
public record GreedyOracle(List<Case> cases) {
  public static final String GPT2 = "openai-community/gpt2";
  public static final String SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct";

  public static GreedyOracle of(String modelId) {
    Path file = OracleFiles.resolve("greedy/" + modelId.replace("/", "--") + ".jsonl");
    try (MappingIterator<Case> lines =
        new ObjectMapper().readerFor(Case.class).readValues(file.toFile())) {
      return new GreedyOracle(List.copyOf(lines.readAll()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * One prompt and its 64 new tokens, generated past any end token.
   *
   * @param chat whether the prompt is one user message, and not plain text
   * @param text the new tokens decoded, without special tokens
   * @param runnersUp the next best tokens at each position
   * @param margins how far the logit of each runner-up is below the chosen token's
   */
  public record Case(
      String prompt,
      boolean chat,
      int[] promptTokens,
      int[] tokens,
      String text,
      int[][] runnersUp,
      double[][] margins) {

    /**
     * Passes if the tokens are the oracle's, or first depart from them for a token whose logit is
     * within {@code nearTie} of the best. Nothing after a departure can be compared.
     *
     * @return how many tokens matched
     */
    public int assertMatches(int[] actual, double nearTie) {
      assertThat(actual).as("tokens after %s", this).hasSameSizeAs(tokens);
      int at = Arrays.mismatch(actual, tokens);
      if (at < 0) {
        return tokens.length;
      }
      for (int rank = 0; rank < runnersUp[at].length; rank++) {
        if (runnersUp[at][rank] == actual[at] && margins[at][rank] <= nearTie) {
          System.out.printf(
              "%s: %d tokens matched, then a near-tie of %s%n", this, at, margins[at][rank]);
          return at;
        }
      }
      throw new AssertionError(
          "%s: %d tokens matched, then came %d for %d. The runners-up %s trail by %s; a near-tie is %s"
              .formatted(
                  this,
                  at,
                  actual[at],
                  tokens[at],
                  Arrays.toString(runnersUp[at]),
                  Arrays.toString(margins[at]),
                  nearTie));
    }

    /** The start of the prompt, which names the case in reports. */
    @Override
    public String toString() {
      int[] start = prompt.replaceAll("\\s+", " ").codePoints().limit(40).toArray();
      return '"' + new String(start, 0, start.length) + '"';
    }
  }
}
