package io.millrace.cli.bench;

import io.millrace.cli.CommandException;
import io.millrace.fabric.kv.FabricTransport;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Queue;
import io.millrace.fabric.ofi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** The provider's ceiling: bare reads in a port's piece size, with both ends spinning. */
final class RawRma implements Race.Contender, AutoCloseable {
  private static final int WINDOW = 16;

  private final CargoSender sender;
  private final Domain domain;
  private final Queue queue;
  private final Region target;
  private final long peer;
  private final Deque<Long> idleContexts = new ArrayDeque<>();

  RawRma(Cargo cargo, MemorySegment landed, CargoSender sender) {
    this.sender = sender;
    domain = cargo.openDomain();
    queue = domain.openQueue();
    target = domain.register(landed);
    peer = queue.insert(sender.queueName);
    for (int i = 0; i < WINDOW; i++) {
      idleContexts.push(domain.allocateContext());
    }
  }

  @Override
  public String name() {
    return "Raw RMA";
  }

  @Override
  public long move() throws IOException {
    sender.togglePolling();
    long start = System.nanoTime();
    long posted = 0;
    while (posted < target.bytes() || idleContexts.size() < WINDOW) {
      while (posted < target.bytes() && !idleContexts.isEmpty()) {
        Region piece =
            target.slice(posted, Math.min(FabricTransport.PIECE_BYTES, target.bytes() - posted));
        if (!queue.read(piece, peer, sender.start.plus(posted), idleContexts.element())) {
          break;
        }
        idleContexts.pop();
        posted += piece.bytes();
      }
      queue.poll((context, _, error) -> completed(context, error));
      if (System.nanoTime() - start > Race.DEADLINE.toNanos()) {
        throw new CommandException(
            "Raw RMA did not finish in %d s.".formatted(Race.DEADLINE.toSeconds()));
      }
    }
    long nanos = System.nanoTime() - start;
    sender.togglePolling();
    return nanos;
  }

  @Override
  public void close() {
    queue.close();
    domain.close();
  }

  private void completed(long context, @Nullable String error) {
    if (error != null) {
      throw new CommandException("A raw read failed: " + error);
    }
    idleContexts.push(context);
  }
}
