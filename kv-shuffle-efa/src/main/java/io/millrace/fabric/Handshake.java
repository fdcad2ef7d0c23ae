package io.millrace.fabric;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.link.Address;
import java.io.Closeable;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.NettyShuffleEnvironmentOptions;
import org.apache.flink.util.NetUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Flink knows a TaskManager only by host and data port. Whoever connects there is sent one line
 * with the fabric address, and nothing is read.
 */
final class Handshake implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(Handshake.class);
  private static final String GREETING = "millrace-fabric ";
  private static final int MAX_LINE_BYTES = 1024;
  private static final int BACKLOG = 1024;
  private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

  private final ServerSocket server;
  private final CompletableFuture<Void> answering;

  private Handshake(ServerSocket server, Address address) {
    this.server = server;
    byte[] line = (GREETING + address + "\n").getBytes(US_ASCII);
    answering =
        CompletableFuture.runAsync(
            () -> answer(server, line),
            Thread.ofPlatform().name("millrace-handshake").daemon()::start);
  }

  static Handshake listen(Configuration configuration, InetAddress host, Address address)
      throws IOException {
    String ports =
        configuration
            .getOptional(NettyShuffleEnvironmentOptions.DATA_BIND_PORT)
            .orElse(configuration.get(NettyShuffleEnvironmentOptions.DATA_PORT).toString());
    for (Iterator<Integer> range = NetUtils.getPortRangeFromString(ports); range.hasNext(); ) {
      try {
        return new Handshake(new ServerSocket(range.next(), BACKLOG, host), address);
      } catch (BindException e) {
        LOG.debug("Passing over a data port", e);
      }
    }
    throw new TransportException(
        "cannot listen on %s, port %s: free it or change taskmanager.data.port"
            .formatted(host.getHostAddress(), ports));
  }

  /** A channel's socket, unlike a plain one, lets a cancelled task interrupt the wait. */
  static Address ask(InetSocketAddress dataPort, Duration deadline) throws IOException {
    int millis = Math.clamp(deadline.toMillis(), 1, Integer.MAX_VALUE);
    try (SocketChannel channel = SocketChannel.open()) {
      Socket socket = channel.socket();
      socket.connect(dataPort, millis);
      socket.setSoTimeout(millis);
      String line = new String(socket.getInputStream().readNBytes(MAX_LINE_BYTES), US_ASCII);
      if (!line.startsWith(GREETING) || !line.endsWith("\n")) {
        throw new IOException("its answer is not a fabric address");
      }
      return Address.parse(line.substring(GREETING.length()).strip());
    } catch (IOException e) {
      throw new IOException(
          "no fabric handshake from %s (%s): check it and its shuffle-service-factory.class"
              .formatted(dataPort, e.getMessage()),
          e);
    }
  }

  int port() {
    return server.getLocalPort();
  }

  @Override
  public void close() throws IOException {
    server.close();
    // The port is free only once the thread has left accept.
    answering.join();
  }

  private static void answer(ServerSocket server, byte[] line) {
    while (!server.isClosed()) {
      try (Socket peer = server.accept()) {
        peer.getOutputStream().write(line);
      } catch (IOException e) {
        if (!server.isClosed()) {
          LOG.debug("A handshake failed", e);
          LockSupport.parkNanos(PAUSE_AFTER_FAILURE.toNanos());
        }
      }
    }
  }
}
