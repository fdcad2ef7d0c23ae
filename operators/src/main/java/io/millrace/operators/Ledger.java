package io.millrace.operators;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The live requests, and the load that they put on each worker. */
final class Ledger {
  record Entry(long ticket, Work.Lane lane, Admitted request) {}

  private final Workers workers;
  private final Map<Long, Entry> live = new LinkedHashMap<>();
  private final Map<Long, Entry> prefilling = new HashMap<>();
  private final long[] promptTokens;
  private final long[] answers;
  private long tickets;

  Ledger(Workers workers) {
    this.workers = workers;
    promptTokens = new long[workers.prefill()];
    answers = new long[workers.decode()];
  }

  /** In the order of their admission. */
  Collection<Entry> live() {
    return live.values();
  }

  /** Gives a request to the prefill worker with the least to compute, and the emptiest decode. */
  Entry assign(Admitted request) {
    int decode = lightest(answers);
    var lane = new Work.Lane(workers.shared() ? decode : lightest(promptTokens), decode);
    var entry = new Entry(tickets++, lane, request);
    live.put(entry.ticket(), entry);
    prefilling.put(entry.ticket(), entry);
    promptTokens[lane.prefill()] += request.generation().prompt().length;
    answers[lane.decode()]++;
    return entry;
  }

  void prefilled(long ticket) {
    Entry entry = prefilling.remove(ticket);
    if (entry != null) {
      promptTokens[entry.lane().prefill()] -= entry.request().generation().prompt().length;
    }
  }

  void finished(long ticket) {
    prefilled(ticket);
    Entry entry = live.remove(ticket);
    if (entry != null) {
      answers[entry.lane().decode()]--;
    }
  }

  /** Equals take turns. */
  private int lightest(long[] loads) {
    int lightest = (int) (tickets % loads.length);
    for (int i = 0; i < loads.length; i++) {
      if (loads[i] < loads[lightest]) {
        lightest = i;
      }
    }
    return lightest;
  }
}
