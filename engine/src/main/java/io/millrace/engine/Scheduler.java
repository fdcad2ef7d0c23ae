package io.millrace.engine;

import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Slice;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.OptionalInt;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Spends each step's token budget on sequences whose KV lags their tokens. There are no phases:
 * chunked prefill, decoding and recomputing are all that one thing.
 *
 * <p>A live sequence is waiting (no pages), running, or in neither set: then it holds its pages for
 * a transfer. A step may be planned while the one before it is not yet complete.
 */
final class Scheduler {
  private final KvLayout layout;
  private final Limits limits;
  private final PagePool pool;
  private final EngineStats stats;
  private final Map<Long, Sequence> live = new HashMap<>();
  private final NavigableSet<Sequence> waiting = new TreeSet<>(Sequence.PRECEDENCE);
  private final NavigableSet<Sequence> running = new TreeSet<>(Sequence.PRECEDENCE);
  private long arrivals;

  Scheduler(KvLayout layout, Limits limits, int pages, EngineStats stats) {
    this.layout = layout;
    this.limits = limits;
    this.pool = new PagePool(pages);
    this.stats = stats;
  }

  void add(long ticket, Generation generation, Part part, boolean restored) {
    var sequence = new Sequence(ticket, generation, part, arrivals++);
    if (restored) {
      sequence.lose(Recomputation.RESTORE);
    }
    live.put(ticket, sequence);
    waiting.add(sequence);
  }

  void resume(long ticket, int firstToken, @Nullable Recomputation loss) {
    Sequence sequence = live.get(ticket);
    if (sequence == null) {
      return;
    }
    sequence.received(firstToken);
    if (loss != null) {
      sequence.lose(loss);
    }
    running.add(sequence);
  }

  void release(long ticket) {
    Sequence sequence = live.remove(ticket);
    if (sequence != null) {
      sequence.released = true;
      waiting.remove(sequence);
      evict(sequence);
    }
  }

  Step plan() {
    var step = new Step();
    boolean crowded = false;
    for (Sequence sequence = running.isEmpty() ? null : running.first();
        sequence != null && hasRoom(step);
        sequence = running.higher(sequence)) {
      if (sequence.lag() == 0) {
        continue;
      }
      while (missingPages(sequence) > pool.free() && running.contains(sequence)) {
        preemptFor(sequence);
        crowded = true;
      }
      if (running.contains(sequence)) {
        schedule(sequence, step);
      }
    }
    while (!crowded && !waiting.isEmpty() && hasRoom(step) && fits(waiting.first())) {
      admit(waiting.removeFirst(), step);
    }
    return step;
  }

  /** What may be said of {@code step} once every step before it is complete. */
  List<Event> reservations(Step step) {
    return step.reserved.stream()
        .<Event>map(sequence -> new Event.Reserved(sequence.ticket, sequence.pages))
        .toList();
  }

  List<Event> complete(Step step, int[] samples) {
    var events = new ArrayList<Event>();
    int sample = 0;
    for (int i = 0; i < step.slices.size(); i++) {
      Sequence sequence = step.sequences.get(i);
      Slice slice = step.slices.get(i);
      var token =
          slice.sampling() == null ? OptionalInt.empty() : OptionalInt.of(samples[sample++]);
      if (sequence.released) {
        continue;
      }
      token.ifPresent(sequence::sampled);
      if (sequence.part == Part.PREFILL) {
        events.add(prefilled(sequence, slice, token));
      } else if (token.isPresent()) {
        events.add(new Event.Token(sequence.ticket, token.getAsInt()));
        if (sequence.generation.endsWith(token.getAsInt(), sequence.generated())) {
          release(sequence.ticket);
        }
      }
    }
    return events;
  }

  EngineStats.Occupancy occupancy() {
    return new EngineStats.Occupancy(running.size(), waiting.size(), pool.inUse());
  }

  private Event prefilled(Sequence sequence, Slice slice, OptionalInt token) {
    int finalPages = slice.end() / layout.pageTokens();
    if (token.isPresent()) {
      running.remove(sequence);
      finalPages = sequence.pages.length;
    }
    return new Event.Prefilled(sequence.ticket, sequence.announcePages(finalPages), token);
  }

  private boolean hasRoom(Step step) {
    return step.tokens() < limits.stepTokens() && step.slices.size() < limits.sequences();
  }

  /** Leaves a page for each running sequence, or admitting one would soon preempt another. */
  private boolean fits(Sequence sequence) {
    return running.size() < limits.sequences()
        && missingPages(sequence) + running.size() <= pool.free();
  }

  /**
   * A sequence gets pages for its whole prompt at once. So a prefill that has begun always ends,
   * and cannot deadlock with a decode worker that holds room for it.
   */
  private void admit(Sequence sequence, Step step) {
    if (sequence.awaitsKv()) {
      grow(sequence);
      step.reserved.add(sequence);
    } else {
      running.add(sequence);
      schedule(sequence, step);
    }
  }

  private void schedule(Sequence sequence, Step step) {
    grow(sequence);
    step.add(sequence, Math.min(sequence.lag(), limits.stepTokens() - step.tokens()), stats);
  }

  /** Takes the pages of the last decoding sequence, which may be {@code needy} itself. */
  private void preemptFor(Sequence needy) {
    Sequence victim =
        running.reversed().stream().filter(Sequence::decoding).findFirst().orElse(needy);
    evict(victim);
    victim.lose(Recomputation.PREEMPTION);
    waiting.add(victim);
    stats.countPreemption();
  }

  private int missingPages(Sequence sequence) {
    return layout.pagesFor(sequence.length()) - sequence.pages.length;
  }

  private void grow(Sequence sequence) {
    if (missingPages(sequence) > 0) {
      sequence.pages = pool.extend(sequence.pages, layout.pagesFor(sequence.length()));
    }
  }

  private void evict(Sequence sequence) {
    running.remove(sequence);
    pool.release(sequence.pages);
    sequence.pages = new int[0];
  }
}
