package io.millrace.fabric.kv;

import io.millrace.engine.transport.Port;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.link.Address;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.link.Link;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A port on one endpoint. Its address is the endpoint's, then a slash and the pool's. Messages and
 * pulls use separate links, opened on first use and again after a failure.
 */
final class FabricPort implements Port {
  private static final Logger LOG = LoggerFactory.getLogger(FabricPort.class);

  private final Endpoint endpoint;
  private final @Nullable Pool pool;
  private final @Nullable PoolAddress pages;
  private final String address;
  private final Duration deadline;
  private final Map<String, Messenger> messengers = new HashMap<>();
  private final Map<String, Puller> pullers = new HashMap<>();
  private final AtomicBoolean ringsClosed = new AtomicBoolean();

  private record Messenger(Link link, Runnable onClosed) implements Link.Handler {
    @Override
    public void received(ByteBuffer message) {
      throw new TransportException("it answered a message, which a port never does");
    }

    @Override
    public void closed(TransportException cause) {
      onClosed.run();
    }
  }

  FabricPort(Endpoint endpoint, @Nullable Pool pool, Duration deadline, Consumer<byte[]> receiver) {
    this.endpoint = endpoint;
    this.pool = pool;
    this.pages = pool == null ? null : pool.address();
    this.address = endpoint.address() + (pages == null ? "" : "/" + pages);
    this.deadline = deadline;
    endpoint.start(link -> new Responder(endpoint, link, pool, note -> deliver(receiver, note)));
  }

  @Override
  public String address() {
    return address;
  }

  @Override
  public String provider() {
    return endpoint.address().provider();
  }

  @Override
  public CompletableFuture<String> connect(String peer) {
    return pull(peer, new int[0], new int[0]).thenApply(_ -> pool == null ? "host" : pool.path());
  }

  @Override
  public CompletableFuture<Void> send(String peer, byte[] message) {
    if (message.length > MAX_MESSAGE_BYTES) {
      return CompletableFuture.failedFuture(
          new TransportException(
              "a message of %d bytes is over the limit of %d"
                  .formatted(message.length, MAX_MESSAGE_BYTES)));
    }
    ByteBuffer note = new PortMessage.Note(message).encode();
    CompletableFuture<Void> sent = new CompletableFuture<>();
    return submit(sent, () -> messenger(peer).link.send(note, sent));
  }

  @Override
  public CompletableFuture<Void> pull(String peer, int[] remotePages, int[] localPages) {
    try {
      int slash = peer.indexOf('/');
      if (pool == null || pages == null || slash < 0) {
        throw new TransportException(
            (pool == null ? "this port" : "the port " + peer) + " was opened without KV pages");
      }
      if (remotePages.length != localPages.length) {
        throw new TransportException(
            "%d remote pages cannot be pulled into %d local ones"
                .formatted(remotePages.length, localPages.length));
      }
      PoolAddress theirs = PoolAddress.parse(peer.substring(slash + 1));
      pages.requireSameLayout(theirs);
      theirs.requirePages("the peer's", remotePages);
      pages.requirePages("this worker's", localPages);
      if (remotePages.length == 0) {
        return CompletableFuture.completedFuture(null);
      }
      Pull pull = new Pull(Piece.plan(remotePages, localPages, pool.memory().layout().pageBytes()));
      return submit(pull.result, () -> puller(peer, pool, theirs).add(pull));
    } catch (TransportException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  @Override
  public void close() {
    if (endpoint.isOwnThread()) {
      throw new IllegalStateException("a port cannot be closed from its own thread");
    }
    endpoint.close();
    if (pool instanceof Pool.Staged staged && ringsClosed.compareAndSet(false, true)) {
      staged.outbound().close();
      staged.inbound().close();
    }
  }

  private CompletableFuture<Void> submit(CompletableFuture<Void> result, Runnable start) {
    Runnable task =
        () -> {
          try {
            start.run();
          } catch (RuntimeException e) {
            result.completeExceptionally(e);
          }
        };
    if (!endpoint.execute(task)) {
      result.completeExceptionally(new TransportException("the port is closed"));
    }
    return result;
  }

  private Messenger messenger(String peer) {
    return messengers.computeIfAbsent(
        peer,
        _ ->
            endpoint.connect(
                endpointOf(peer), link -> new Messenger(link, () -> messengers.remove(peer))));
  }

  private Puller puller(String peer, Pool ours, PoolAddress theirs) {
    Runnable forget = () -> pullers.remove(peer);
    return pullers.computeIfAbsent(
        peer,
        _ ->
            endpoint.connect(
                endpointOf(peer),
                link -> new Puller(endpoint, link, ours, theirs.start(), deadline, forget)));
  }

  private static Address endpointOf(String peer) {
    return Address.parse(peer.split("/", 2)[0]);
  }

  /** A receiver that fails on one message must not cost the sender its later ones. */
  private static void deliver(Consumer<byte[]> receiver, byte[] message) {
    try {
      receiver.accept(message);
    } catch (RuntimeException e) {
      LOG.error("A port's receiver failed on a message of {} bytes", message.length, e);
    }
  }
}
