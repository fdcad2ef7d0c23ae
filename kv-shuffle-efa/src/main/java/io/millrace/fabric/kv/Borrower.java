package io.millrace.fabric.kv;

import static java.util.Objects.requireNonNull;

import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.kv.PortMessage.Borrow;
import io.millrace.fabric.kv.PortMessage.Elsewhere;
import io.millrace.fabric.kv.PortMessage.Lent;
import io.millrace.fabric.kv.PortMessage.Recall;
import io.millrace.fabric.kv.PortMessage.Refused;
import io.millrace.fabric.link.Address;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.link.Link;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Maps the GPU pool of a peer on this host, and copies from device to device. If the peer is
 * elsewhere or cannot be mapped, a {@link Puller} stages its pages over the same link.
 */
final class Borrower implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(Borrower.class);
  private static final Set<String> LOGGED_REASONS = ConcurrentHashMap.newKeySet();

  private enum State {
    ASKING,
    MAPPING,
    MAPPED,
    STAGING,
    ENDING
  }

  private final Endpoint endpoint;
  private final Link link;
  private final Pool.Staged pool;
  private final Puller staging;
  private final Duration deadline;
  private final KvMemory.@Nullable Cuda neighbour;
  private final long askedAt = System.nanoTime();
  private final Deque<Pull> waiting = new ArrayDeque<>();
  private final CompletableFuture<String> path = new CompletableFuture<>();
  private final CompletableFuture<Void> ended = new CompletableFuture<>();
  private State state = State.ASKING;
  private volatile @Nullable TransportException failure;

  /** Only the copying thread touches this. */
  private KvMemory.@Nullable Mapping mapping;

  Borrower(
      Endpoint endpoint,
      Link link,
      Address peer,
      Pool.Staged pool,
      Puller staging,
      Duration deadline) {
    this.endpoint = endpoint;
    this.link = link;
    this.pool = pool;
    this.staging = staging;
    this.deadline = deadline;
    neighbour = Loans.neighbour(peer);
    link.tell(new Borrow(pool.host(), neighbour != null).encode());
  }

  @Override
  public CompletableFuture<String> path() {
    return path;
  }

  @Override
  public void add(Pull pull) {
    switch (state) {
      case MAPPED -> pool.inbound().copy(() -> copy(pull));
      case STAGING -> staging.add(pull);
      case ASKING, MAPPING, ENDING -> waiting.add(pull);
    }
  }

  /** Unmaps the pool and then closes the link, which tells the owner that it may be freed. */
  CompletableFuture<Void> giveBack(String reason) {
    if (state == State.MAPPING || state == State.MAPPED) {
      state = State.ENDING;
      failure = new TransportException("a pull was cut short: " + reason);
      pool.inbound().copy(this::unmap);
      pool.inbound().copy(() -> endpoint.execute(() -> link.close(reason)));
    } else if (state != State.ENDING) {
      link.close(reason);
    }
    return ended;
  }

  @Override
  public void received(ByteBuffer bytes) {
    switch (PortMessage.decode(bytes.duplicate())) {
      case Recall _ -> {
        var _ = giveBack("the pages' owner was closed");
      }
      case Lent(byte[] handle) when state == State.ASKING -> {
        state = State.MAPPING;
        pool.inbound().copy(() -> map(handle));
      }
      case Refused(String reason) when state == State.ASKING -> stageInstead(reason);
      case Elsewhere _ when state == State.ASKING -> settle(State.STAGING, "staged");
      default -> staging.received(bytes);
    }
  }

  @Override
  public void check(long now) {
    if (state == State.ASKING && now - askedAt > deadline.toNanos()) {
      link.close(
          "it has not shared its pool in %d ms (millrace.fabric-deadline)"
              .formatted(deadline.toMillis()));
    } else {
      staging.check(now);
    }
  }

  @Override
  public void closed(TransportException cause) {
    state = State.ENDING;
    failure = cause;
    pool.inbound().copy(this::unmap);
    staging.closed(cause);
    path.completeExceptionally(cause);
    waiting.forEach(pull -> pull.result.completeExceptionally(cause));
    ended.complete(null);
  }

  private void stageInstead(String reason) {
    if (state != State.ENDING && LOGGED_REASONS.add(reason)) {
      LOG.warn(
          "A KV pool on this host cannot be mapped, so its pages are staged, which is far slower: {}",
          reason);
    }
    settle(State.STAGING, "staged");
  }

  private void settle(State settled, String name) {
    if (state == State.ENDING) {
      return;
    }
    state = settled;
    while (state == settled && !waiting.isEmpty()) {
      add(waiting.remove());
    }
    path.complete(name);
  }

  /** Runs on the copying thread, as do the methods below. */
  private void map(byte[] handle) {
    try {
      mapping = neighbour == null ? pool.memory().map(handle) : pool.memory().map(neighbour);
      endpoint.execute(() -> settle(State.MAPPED, neighbour == null ? "cuda-ipc" : "cuda-copy"));
    } catch (RuntimeException e) {
      endpoint.execute(() -> stageInstead(String.valueOf(e.getMessage())));
    }
  }

  private void copy(Pull pull) {
    try {
      if (failure == null) {
        requireNonNull(mapping).copy(pull.spans);
      }
    } catch (RuntimeException e) {
      String reason = "copying from the peer's GPU pool failed: " + e.getMessage();
      failure = new TransportException(reason, e);
      unmap();
      endpoint.execute(() -> link.close(reason));
    }
    TransportException cause = failure;
    Runnable report =
        cause == null
            ? () -> pull.result.complete(null)
            : () -> pull.result.completeExceptionally(cause);
    if (!endpoint.execute(report)) {
      report.run();
    }
  }

  private void unmap() {
    if (mapping != null) {
      mapping.close();
      mapping = null;
    }
  }
}
