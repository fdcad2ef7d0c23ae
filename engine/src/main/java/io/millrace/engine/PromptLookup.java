package io.millrace.engine;

import java.util.List;

/** Guesses that a sequence's last few tokens go on as they did when they occurred before. */
final class PromptLookup implements Drafter {
  private static final int SHORTEST_MATCH = 2;
  private static final int LONGEST_MATCH = 8;

  @Override
  public List<int[]> guess(List<Wish> wishes) {
    return wishes.stream()
        .map(wish -> guess(wish.sequence().tokens(), wish.sequence().known(), wish.tokens()))
        .toList();
  }

  /** Follows the longest match, and of equal ones the latest. */
  static int[] guess(int[] tokens, int length, int most) {
    int longest = 0;
    int follower = 0;
    for (int end = length - 1; end > 0 && longest < LONGEST_MATCH; end--) {
      int match = 0;
      while (match < Math.min(end, LONGEST_MATCH)
          && tokens[end - 1 - match] == tokens[length - 1 - match]) {
        match++;
      }
      if (match > longest) {
        longest = match;
        follower = end;
      }
    }
    // A wrong guess costs time, and a short match is often chance.
    int[] guesses = new int[longest < SHORTEST_MATCH ? 0 : Math.min(most, 2 * longest - 1)];
    for (int i = 0; i < guesses.length; i++) {
      guesses[i] = tokens[follower + i % (length - follower)];
    }
    return guesses;
  }
}
