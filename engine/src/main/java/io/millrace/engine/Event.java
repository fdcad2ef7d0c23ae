package io.millrace.engine;

import java.util.OptionalInt;

/** What an engine reports. A ticket is the caller's name for a sequence. */
public sealed interface Event {
  record Token(long ticket, int token) implements Event {}

  /**
   * More pages of a {@link Part#PREFILL} are final.
   *
   * @param pages the next entries of its page table
   * @param token the first token of the answer, which comes with the last pages
   */
  record Prefilled(long ticket, int[] pages, OptionalInt token) implements Event {}

  /**
   * A {@link Part#DECODE} has pages for its prompt, which no step will write until it resumes.
   *
   * @param cached how many of the first already hold their KV, and must be left as they are
   */
  record Reserved(long ticket, int[] pages, int cached) implements Event {}

  /** The engine has stopped for good. */
  record Failed(Throwable cause) implements Event {}
}
