package io.millrace.engine;

import java.util.List;

/**
 * Guesses how sequences go on. The model then samples after every guess in one step, and a guess
 * counts only if it is the token that the model chose. Since sampling is a function of the seed and
 * the position, a guess changes how soon an answer comes and never what it is.
 */
interface Drafter extends AutoCloseable {
  /** Asks for up to {@code tokens} guesses. The sequence has pages for them. */
  record Wish(Sequence sequence, int tokens) {}

  List<int[]> guess(List<Wish> wishes);

  @Override
  default void close() {}
}
