package io.millrace.cli.bench;

import java.util.List;
import java.util.SplittableRandom;

/**
 * Gives real prompts in turn, or random ones that differ in their first tokens, so that no prefix
 * cache flatters a result.
 */
final class Prompts {
  /** An endpoint does not say how large its vocabulary is, but every one has this many tokens. */
  private static final int IDS = 256;

  private static final int SERIAL_TOKENS = 3;

  private final List<Prompt> real;
  private final SplittableRandom random;
  private int serial;
  private int turn;

  Prompts(long seed, List<Prompt> real) {
    this.real = real;
    random = new SplittableRandom(seed);
    serial = random.nextInt(1 << 30);
  }

  synchronized Prompt next(Workload workload) {
    Integer length = workload.inputTokens();
    return length == null ? real.get(turn++ % real.size()) : new Prompt.Tokens(random(length));
  }

  synchronized int[] random(int length) {
    int[] prompt = random.ints(length, 0, IDS).toArray();
    int digits = serial++;
    for (int i = 0; i < Math.min(length, SERIAL_TOKENS); i++) {
      prompt[i] = digits % IDS;
      digits /= IDS;
    }
    return prompt;
  }
}
