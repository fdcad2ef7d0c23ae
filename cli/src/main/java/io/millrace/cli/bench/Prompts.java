package io.millrace.cli.bench;

import java.util.SplittableRandom;

/** Random prompts that differ in their first tokens, so that no prefix cache flatters a result. */
final class Prompts {
  /** An endpoint does not say how large its vocabulary is, but every one has this many tokens. */
  private static final int IDS = 256;

  private static final int SERIAL_TOKENS = 3;

  private final SplittableRandom random;
  private int serial;

  Prompts(long seed) {
    random = new SplittableRandom(seed);
    serial = random.nextInt(1 << 30);
  }

  synchronized int[] next(int length) {
    int[] prompt = random.ints(length, 0, IDS).toArray();
    int digits = serial++;
    for (int i = 0; i < Math.min(length, SERIAL_TOKENS); i++) {
      prompt[i] = digits % IDS;
      digits /= IDS;
    }
    return prompt;
  }
}
