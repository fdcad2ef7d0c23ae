package io.millrace.fabric.kv;

import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.transport.Port;
import io.millrace.engine.transport.Transport;
import io.millrace.engine.transport.TransportException;
import io.millrace.fabric.link.Endpoint;
import io.millrace.fabric.ofi.Domain;
import io.millrace.fabric.ofi.Provider;
import io.millrace.fabric.ofi.Queue;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Opens ports on libfabric. */
public final class FabricTransport implements Transport {
  private final UnaryOperator<Queue> layer;

  public FabricTransport() {
    this(UnaryOperator.identity());
  }

  FabricTransport(UnaryOperator<Queue> layer) {
    this.layer = layer;
  }

  @Override
  public Port open(Settings settings, @Nullable KvMemory kv, Consumer<byte[]> receiver) {
    Provider provider = Provider.choose(settings.provider());
    InetAddress host =
        provider == Provider.TCP ? resolve(settings.host()) : InetAddress.getLoopbackAddress();
    Domain domain = Domain.open(provider, host, kv instanceof KvMemory.Cuda, layer);
    try {
      Pool pool = kv == null ? null : Pool.register(domain, kv);
      Endpoint endpoint = new Endpoint("millrace-port", domain, settings.deadline());
      return new FabricPort(endpoint, pool, settings.deadline(), receiver);
    } catch (RuntimeException e) {
      domain.close();
      throw e;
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
