package io.millrace.testkit;

import static io.millrace.engine.backend.Sampling.GREEDY;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.engine.backend.Slice;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Ordinary text as {@code model}'s tokens, and the perplexity that transformers finds for it. */
public record Prose(String model, double perplexity, int[] tokens) {
  public static Prose read() {
    try {
      return new ObjectMapper().readValue(OracleFiles.resolve("prose.json").toFile(), Prose.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The perplexity when each step has so many slices of so many tokens. Only a slice's last token
   * has logits, so the text runs once for each place at which slices can start.
   */
  public double perplexity(LoadedModel loaded, int slices, int sliceTokens) {
    double surprise = 0;
    try (Rig rig = new Rig(loaded, new Limits(slices * sliceTokens, slices, tokens.length), 0)) {
      int[] pages = rig.allocate(tokens.length);
      for (int first = 1; first <= sliceTokens; first++) {
        List<Slice> step = new ArrayList<>();
        for (int end = first; end < tokens.length; end += sliceTokens) {
          int start = Math.max(0, end - sliceTokens);
          step.add(new Slice(Arrays.copyOfRange(tokens, start, end), start, pages, GREEDY));
          if (step.size() == slices || end + sliceTokens >= tokens.length) {
            rig.run(step);
            for (int i = 0; i < step.size(); i++) {
              surprise += surprise(rig.runner().logits(i), tokens[step.get(i).end()]);
            }
            step.clear();
          }
        }
      }
    }
    return Math.exp(surprise / (tokens.length - 1));
  }

  private static double surprise(float[] logits, int token) {
    double odds = 0;
    for (float logit : logits) {
      odds += Math.exp(logit - logits[token]);
    }
    return Math.log(odds);
  }
}
