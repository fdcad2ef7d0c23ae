package io.millrace.engine.backend;

import org.jspecify.annotations.Nullable;

/**
 * One sequence's share of a step: a prompt chunk, or a single token. A sequence may have several
 * slices in a step, and each then sees the KV of those before it.
 *
 * @param tokens the ids to compute; a slice of one token may hold a {@link #pending} one
 * @param position where the first of them is in its sequence; KV before it is in the pages
 * @param pages the sequence's page table, which covers at least these tokens; only read during
 *     {@link Runner#submit}
 * @param sampling how to choose the token after the last one, or null in the middle of a prompt
 */
public record Slice(int[] tokens, int position, int[] pages, @Nullable Sampling sampling) {
  /** Stands for sample number {@code sample} of the step submitted just before this one. */
  public static int pending(int sample) {
    return -1 - sample;
  }

  /** The position of the token that this slice samples. */
  public int end() {
    return position + tokens.length;
  }
}
