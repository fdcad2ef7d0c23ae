package io.millrace.engine;

import io.millrace.engine.backend.Slice;
import java.util.Arrays;
import java.util.Comparator;

/** A generation in progress: its tokens, and how many of them have KV in its pages. */
final class Sequence {
  /** Who gets room first and is preempted last. */
  static final Comparator<Sequence> PRECEDENCE =
      Comparator.<Sequence, Boolean>comparing(sequence -> sequence.generation.bulk())
          .thenComparingLong(sequence -> sequence.arrival);

  final long ticket;
  final Generation generation;
  final Part part;
  private final long arrival;

  int[] pages = {};
  boolean released;

  private int[] tokens;
  private int known;
  private int computed;
  private int announcedPages;

  /** Tokens that submitted steps will sample, and the place of the latest among its step's. */
  private int pending;

  private int pendingSample;

  /** Tokens below this position were computed before, and lost for this cause. */
  private int lost;

  private Recomputation lossCause = Recomputation.RESTORE;

  Sequence(long ticket, Generation generation, Part part, long arrival) {
    this.ticket = ticket;
    this.generation = generation;
    this.part = part;
    this.arrival = arrival;
    tokens = generation.prompt();
    known = tokens.length;
  }

  int promptLength() {
    return generation.prompt().length;
  }

  int generated() {
    return known - promptLength();
  }

  /** Tokens so far, with those still being sampled. */
  int length() {
    return known + pending;
  }

  /** Whether it has started on its answer. */
  boolean decoding() {
    return length() > promptLength();
  }

  /** Whether its prompt's KV is yet to come from another worker. */
  boolean awaitsKv() {
    return part == Part.DECODE && !decoding();
  }

  /** How many tokens lack KV that the next token needs. Zero if no next token is wanted. */
  int lag() {
    int wanted = part == Part.PREFILL ? 1 : generation.maxTokens();
    return generated() + pending < wanted ? length() - computed : 0;
  }

  /** Schedules the next {@code count} lagging tokens. {@code sample} is used if they catch up. */
  Slice advance(int count, int sample, EngineStats stats) {
    int from = computed;
    computed += count;
    stats.countPromptTokens(decoding(), Math.clamp(promptLength() - from, 0, count));
    stats.countRecomputed(lossCause, Math.clamp(lost - from, 0, count));
    int[] ids =
        from < known
            ? Arrays.copyOfRange(tokens, from, computed)
            : new int[] {Slice.pending(pendingSample)};
    if (computed < length()) {
      return new Slice(ids, from, pages, null);
    }
    pending++;
    pendingSample = sample;
    return new Slice(ids, from, pages, generation.sampling());
  }

  void sampled(int token) {
    pending--;
    append(token);
  }

  /** Goes on from KV and a first token that another worker computed. */
  void received(int firstToken) {
    computed = known;
    append(firstToken);
  }

  /** Forgets its KV, so that it is computed again. */
  void lose(Recomputation cause) {
    lost = Math.max(lost, Math.max(computed, promptLength()));
    lossCause = cause;
    computed = 0;
  }

  /** The first {@code count} pages, less those that an earlier call gave. */
  int[] announcePages(int count) {
    int[] fresh = Arrays.copyOfRange(pages, announcedPages, count);
    announcedPages = count;
    return fresh;
  }

  private void append(int token) {
    if (known == tokens.length) {
      tokens = Arrays.copyOf(tokens, 2 * known);
    }
    tokens[known++] = token;
  }
}
