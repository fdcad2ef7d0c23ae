package io.millrace.engine;

import io.millrace.engine.EngineStats.Count;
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
  private final int pageTokens;
  private final PrefixKeys keys;

  int[] pages = {};
  boolean released;

  /** Tokens that have KV in the draft model's pages. */
  int drafted;

  private int[] tokens;
  private int known;
  private int computed;
  private int publishedPages;
  private int announcedPages;

  /** Tokens that submitted steps will sample, and the place of the latest among its step's. */
  private int pending;

  private int pendingSample;

  /** Tokens below this position were computed before, and lost for this cause. */
  private int lost;

  private Recomputation lossCause = Recomputation.RESTORE;

  Sequence(long ticket, Generation generation, Part part, long arrival, int pageTokens) {
    this.ticket = ticket;
    this.generation = generation;
    this.part = part;
    this.arrival = arrival;
    this.pageTokens = pageTokens;
    keys = new PrefixKeys(generation.cacheSalt(), pageTokens);
    tokens = generation.prompt();
    known = tokens.length;
  }

  /** The first {@link #known} entries are its prompt and its answer so far. */
  int[] tokens() {
    return tokens;
  }

  int known() {
    return known;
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
    return stillWanted() > 0 ? length() - computed : 0;
  }

  /** How many tokens it is worth guessing after the one that is being sampled. */
  int guessable() {
    return pending == 1 && generated() > 0 ? stillWanted() : 0;
  }

  /** What the cache has of it. The last token is always computed, to get its logits. */
  int[] cachedPages(PagePool pool) {
    return pool.cached(page -> keys.of(tokens, page), (known - 1) / pageTokens);
  }

  void startFrom(int[] cachedPages) {
    pages = cachedPages;
    publishedPages = cachedPages.length;
    computed = cachedPages.length * pageTokens;
  }

  /** Offers the cache its full pages, given that KV is in memory up to position {@code end}. */
  void publish(int end, PagePool pool) {
    for (; publishedPages < Math.min(end, computed) / pageTokens; publishedPages++) {
      pool.publish(pages[publishedPages], keys.of(tokens, publishedPages));
    }
  }

  /** Schedules the next {@code count} lagging tokens. {@code sample} is used if they catch up. */
  Slice advance(int count, int sample, EngineStats stats) {
    int from = computed;
    computed += count;
    stats.add(
        decoding() ? Count.DECODE_PROMPT_TOKENS : Count.PREFILL_PROMPT_TOKENS,
        Math.clamp(promptLength() - from, 0, count));
    stats.addRecomputed(lossCause, Math.clamp(lost - from, 0, count));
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

  /** Whether a guess was its last token. If so, the guess's slice counts as if it was scheduled. */
  boolean confirm(Slice guess) {
    if (guess.position() != computed || guess.tokens()[0] != tokens[computed]) {
      drafted = Math.min(drafted, computed);
      return false;
    }
    computed++;
    pending++;
    return true;
  }

  void sampled(int token) {
    pending--;
    append(token);
  }

  /** Goes on from a first token that another worker sampled, and from its KV if that came. */
  void received(int firstToken, boolean withKv) {
    if (withKv) {
      computed = known;
    }
    append(firstToken);
  }

  /** Notes that its prompt, and whatever else it has computed, will be computed again. */
  void lose(Recomputation cause) {
    lost = Math.max(lost, Math.max(computed, promptLength()));
    lossCause = cause;
  }

  void releasePages(PagePool pool) {
    pool.release(pages);
    startFrom(new int[0]);
    drafted = 0;
  }

  /** The pages that are final once KV reaches {@code end}, less those an earlier call gave. */
  int[] announcePages(int end) {
    int count = end < promptLength() ? end / pageTokens : pages.length;
    int[] fresh = Arrays.copyOfRange(pages, announcedPages, count);
    announcedPages = count;
    return fresh;
  }

  private int promptLength() {
    return generation.prompt().length;
  }

  private int stillWanted() {
    return (part == Part.PREFILL ? 1 : generation.maxTokens()) - generated() - pending;
  }

  private void append(int token) {
    if (known == tokens.length) {
      tokens = Arrays.copyOf(tokens, 2 * known);
    }
    tokens[known++] = token;
  }
}
