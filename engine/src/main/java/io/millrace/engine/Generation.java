package io.millrace.engine;

import io.millrace.engine.backend.Sampling;
import java.util.Set;

/**
 * What to generate.
 *
 * @param endTokens ids that end the answer; empty to run until {@code maxTokens}
 * @param bulk whether it yields to other work
 * @param cacheSalt only generations with the same salt share cached prefixes
 */
public record Generation(
    int[] prompt,
    int maxTokens,
    Sampling sampling,
    Set<Integer> endTokens,
    boolean bulk,
    String cacheSalt) {

  /** Whether the answer ends with {@code token}, its {@code count}th. */
  public boolean endsWith(int token, int count) {
    return count >= maxTokens || endTokens.contains(token);
  }
}
