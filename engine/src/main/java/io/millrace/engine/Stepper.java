package io.millrace.engine;

import io.millrace.engine.backend.Runner;
import java.util.ArrayList;
import java.util.List;

/** Submits each step before it waits for the one before, so the device never waits for the host. */
final class Stepper {
  private final Scheduler scheduler;
  private final Runner runner;
  private final EngineStats stats;
  private Step inFlight = new Step();
  private boolean idle = true;

  Stepper(Scheduler scheduler, Runner runner, EngineStats stats) {
    this.scheduler = scheduler;
    this.runner = runner;
    this.stats = stats;
  }

  List<Event> turn() {
    boolean computing = !inFlight.slices.isEmpty();
    // Guessing needs the latest tokens, and what follows a guess depends on whether it held.
    boolean mustWait = computing && (inFlight.guesses() > 0 || scheduler.speculates());
    Step next = mustWait ? new Step() : scheduler.plan();
    if (!next.slices.isEmpty()) {
      runner.submit(next.slices);
    }
    stats.publish(scheduler.occupancy());
    var events = new ArrayList<Event>();
    if (computing) {
      events.addAll(scheduler.complete(inFlight, runner.collect()));
      stats.publish(scheduler.occupancy());
    }
    events.addAll(next.reservations);
    idle = !computing && next.isEmpty();
    inFlight = next;
    return events;
  }

  /** Whether nothing can happen before the next command. */
  boolean idle() {
    return idle;
  }
}
