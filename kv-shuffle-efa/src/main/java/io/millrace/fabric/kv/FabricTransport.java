package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.transport.Port;
import io.millrace.engine.transport.Transport;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Provider;
import io.millrace.fabric.ofi.Queue;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Opens ports on libfabric. */
public final class FabricTransport implements Transport {
  /** The most that one read moves. */
  public static final long PIECE_BYTES = Piece.MAX_BYTES;

  private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");
  private static final Path HOST_NAME = Path.of("/proc/sys/kernel/hostname");

  private final UnaryOperator<Queue> layer;
  private final Supplier<String> machine;

  public FabricTransport() {
    this(UnaryOperator.identity(), FabricTransport::thisMachine);
  }

  FabricTransport(UnaryOperator<Queue> layer, Supplier<String> machine) {
    this.layer = layer;
    this.machine = machine;
  }

  @Override
  public Port open(Settings settings, @Nullable KvMemory kv, Consumer<byte[]> receiver) {
    Provider provider = Provider.choose(settings.provider());
    InetAddress host =
        provider == Provider.TCP ? resolve(settings.host()) : InetAddress.getLoopbackAddress();
    Domain domain = Domain.open(provider, host, kv instanceof KvMemory.Cuda, layer);
    try {
      Pool pool = kv == null ? null : Pool.register(domain, kv, machine);
      Endpoint endpoint = new Endpoint("millrace-port", domain, settings.deadline());
      return new FabricPort(endpoint, pool, settings.deadline(), receiver);
    } catch (RuntimeException e) {
      domain.close();
      throw e;
    }
  }

  /**
   * The boot id, which all containers of a machine share. A sandbox that has none, such as gVisor,
   * is a machine of its own, and goes by its host name.
   */
  static String thisMachine() {
    Path id = Files.exists(BOOT_ID) ? BOOT_ID : HOST_NAME;
    try {
      return Files.readString(id).strip();
    } catch (IOException e) {
      throw new TransportException("%s cannot be read: mount /proc".formatted(id), e);
    }
  }

  private static InetAddress resolve(String host) {
    try {
      InetAddress address = InetAddress.getByName(host);
      if (address.isAnyLocalAddress()) {
        throw new TransportException(
            "peers cannot connect to %s: give the fabric one address of this host".formatted(host));
      }
      return address;
    } catch (UnknownHostException e) {
      throw new TransportException("the fabric's host '%s' does not resolve".formatted(host), e);
    }
  }
}
