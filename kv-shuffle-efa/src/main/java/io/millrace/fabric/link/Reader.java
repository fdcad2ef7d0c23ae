package io.millrace.fabric.link;

import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Queue;
import io.millrace.fabric.ofi.Region;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Reads one peer's memory, on a queue of its own. Closing a queue is the only way to take a posted
 * read back, and this way it disturbs no other peer. Nor does a message wait behind the pages.
 */
final class Reader implements AutoCloseable {
  private static final int WINDOW = 64;

  private record Read(Region into, Region.Remote from, Runnable done) {}

  private final Operations operations;
  private final long peer;
  private final Deque<Read> waiting = new ArrayDeque<>();
  private final Deque<Runnable> landed = new ArrayDeque<>();
  private final Pace pace = new Pace();
  private @Nullable String error;

  Reader(Domain domain, Address address) {
    operations = new Operations(domain);
    try {
      peer = operations.peer(address);
    } catch (RuntimeException e) {
      operations.close();
      throw e;
    }
  }

  void add(Region into, Region.Remote from, Runnable done) {
    if (!isBusy()) {
      pace.progressed();
    }
    waiting.add(new Read(into, from, done));
  }

  boolean isBusy() {
    return operations.inFlight() > 0 || !waiting.isEmpty();
  }

  boolean hasRoomAndRead() {
    return operations.inFlight() < WINDOW && !waiting.isEmpty();
  }

  Pace pace() {
    return pace;
  }

  Queue queue() {
    return operations.queue();
  }

  boolean doWork(long now) {
    boolean worked = false;
    while (hasRoomAndRead() && pace.mayTry()) {
      Read read = waiting.element();
      if (!operations.read(read.into, peer, read.from, (_, e) -> completed(read, e))) {
        pace.refused(now);
        break;
      }
      waiting.remove();
      worked = true;
    }
    worked |= operations.poll();
    if (error != null) {
      throw new TransportException("a read failed: " + error);
    }
    // Outside the poll, since a callback may close this reader.
    while (!landed.isEmpty()) {
      landed.remove().run();
    }
    return worked;
  }

  @Override
  public void close() {
    waiting.clear();
    landed.clear();
    operations.close();
  }

  private void completed(Read read, @Nullable String failure) {
    pace.progressed();
    if (failure == null) {
      landed.add(read.done);
    } else if (error == null) {
      error = failure;
    }
  }
}
