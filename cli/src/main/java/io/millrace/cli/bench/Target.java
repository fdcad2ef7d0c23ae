package io.millrace.cli.bench;

/** Something that generates tokens, to be measured. It is called from many threads at once. */
interface Target extends AutoCloseable {
  /** One line that says what the figures are of. */
  String describe();

  /**
   * Generates {@code outputTokens} greedily, past any end token, and returns when that is over. A
   * failure is an unchecked exception whose message gives the cause.
   *
   * @param onToken to be called as each token arrives, from any one thread, before this returns
   * @return how many tokens were generated
   */
  int stream(int[] prompt, int outputTokens, Runnable onToken);

  @Override
  void close();
}
