package io.millrace.fabric.link;

import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Queue;
import io.millrace.fabric.ofi.Region;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The operations in flight on one queue. Each gets a context and a callback. */
final class Operations implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Operations.class);

  interface Callback {
    void completed(int bytes, @Nullable String error);
  }

  private final Domain domain;
  private final Queue queue;
  private final Deque<Long> freeContexts = new ArrayDeque<>();
  private final Map<Long, Callback> inFlight = new HashMap<>();
  private final Map<String, Long> peers = new HashMap<>();
  private final Queue.Completions dispatch = this::dispatch;

  Operations(Domain domain) {
    this.domain = domain;
    this.queue = domain.openQueue();
  }

  Queue queue() {
    return queue;
  }

  /** Peers are never removed: providers mishandle that while the other side remembers us. */
  long peer(byte[] name) {
    return peers.computeIfAbsent(HexFormat.of().formatHex(name), _ -> queue.insert(name));
  }

  boolean receive(Region buffer, Callback callback) {
    return post(context -> queue.receive(buffer, context), callback);
  }

  boolean send(Region buffer, long peer, Callback callback) {
    return post(context -> queue.send(buffer, peer, context), callback);
  }

  boolean read(Region into, long peer, Region.Remote from, Callback callback) {
    return post(context -> queue.read(into, peer, from, context), callback);
  }

  boolean poll() {
    return queue.poll(dispatch);
  }

  int inFlight() {
    return inFlight.size();
  }

  @Override
  public void close() {
    inFlight.clear();
    queue.close();
  }

  private boolean post(LongPredicate operation, Callback callback) {
    if (inFlight.size() == Queue.DEPTH) {
      return false;
    }
    if (freeContexts.isEmpty()) {
      freeContexts.push(domain.allocateContext());
    }
    boolean posted = operation.test(freeContexts.element());
    if (posted) {
      inFlight.put(freeContexts.pop(), callback);
    }
    return posted;
  }

  private void dispatch(long context, int bytes, @Nullable String error) {
    Callback callback = inFlight.remove(context);
    if (callback == null) {
      // Providers report some errors with no context. The operation's deadline covers those.
      LOG.debug("A completion belongs to no operation: {}", error);
      return;
    }
    freeContexts.push(context);
    callback.completed(bytes, error);
  }
}
