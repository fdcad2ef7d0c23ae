package io.millrace.fabric.ofi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** An {@code fi_info}: one provider's offer of a reliable endpoint with messages and reads. */
record Info(long address) implements AutoCloseable {
  private static final long CAPS =
      Abi.FI_MSG | Abi.FI_SEND | Abi.FI_RECV | Abi.FI_RMA | Abi.FI_READ | Abi.FI_REMOTE_READ;
  private static final int MR_MODE =
      Abi.FI_MR_LOCAL | Abi.FI_MR_VIRT_ADDR | Abi.FI_MR_ALLOCATED | Abi.FI_MR_PROV_KEY;

  static boolean efaExists() {
    Optional<Info> efa = find(Provider.EFA, null, false);
    efa.ifPresent(Info::close);
    return efa.isPresent();
  }

  /** Asks one provider, and no other, for an endpoint whose own address is on {@code node}. */
  static Optional<Info> find(Provider provider, @Nullable String node, boolean gpuMemory) {
    Libfabric library = Libfabric.get();
    String name =
        provider == Provider.TCP && library.tcpNeedsRxm() ? "tcp;ofi_rxm" : provider.toString();
    try (Arena arena = Arena.ofConfined();
        Info hints = hints(provider, name, gpuMemory)) {
      long source = node == null ? 0 : arena.allocateFrom(node).address();
      long flags = node == null ? 0 : Abi.FI_SOURCE;
      MemorySegment out = arena.allocate(JAVA_LONG);
      long[] arguments = {library.api(), source, 0, flags, hints.address, out.address()};
      // The first call initializes the providers.
      int result = SignalGuard.around(() -> (int) library.call("fi_getinfo", arguments));
      if (result == -Abi.FI_ENODATA) {
        return Optional.empty();
      }
      library.check("fi_getinfo", result);
      try (Info offers = new Info(out.get(JAVA_LONG, 0))) {
        return offers.copyOfFirst(name);
      }
    }
  }

  /** Whether peers name registered memory by its address, and not by an offset from its start. */
  boolean usesVirtualAddresses() {
    int mode = attributes(Abi.INFO_DOMAIN_ATTR).get(JAVA_INT, Abi.DOMAIN_ATTR_MR_MODE);
    return (mode & Abi.FI_MR_VIRT_ADDR) != 0;
  }

  long fabricAttributes() {
    return C.field(address, Abi.INFO_FABRIC_ATTR);
  }

  @Override
  public void close() {
    Libfabric.get().call("fi_freeinfo", address);
  }

  private static Info hints(Provider provider, String name, boolean gpuMemory) {
    Info hints = new Info(Libfabric.get().call("fi_dupinfo", 0));
    C.at(hints.address).set(JAVA_LONG, Abi.INFO_CAPS, CAPS | (gpuMemory ? Abi.FI_HMEM : 0));
    C.at(hints.address).set(JAVA_LONG, Abi.INFO_MODE, Abi.FI_CONTEXT | Abi.FI_CONTEXT2);
    hints.attributes(Abi.INFO_EP_ATTR).set(JAVA_INT, Abi.EP_ATTR_TYPE, Abi.FI_EP_RDM);
    MemorySegment domain = hints.attributes(Abi.INFO_DOMAIN_ATTR);
    domain.set(JAVA_INT, Abi.DOMAIN_ATTR_THREADING, Abi.FI_THREAD_DOMAIN);
    domain.set(JAVA_INT, Abi.DOMAIN_ATTR_DATA_PROGRESS, Abi.FI_PROGRESS_MANUAL);
    domain.set(JAVA_INT, Abi.DOMAIN_ATTR_MR_MODE, MR_MODE | (gpuMemory ? Abi.FI_MR_HMEM : 0));
    MemorySegment fabric = hints.attributes(Abi.INFO_FABRIC_ATTR);
    fabric.set(JAVA_LONG, Abi.FABRIC_ATTR_PROV_NAME, mallocated(name));
    if (provider == Provider.EFA) {
      // Unnamed, the provider offers efa-direct first.
      fabric.set(JAVA_LONG, Abi.FABRIC_ATTR_NAME, mallocated("efa"));
    }
    return hints;
  }

  /** The offers may include utility providers layered over the one that was asked for. */
  private Optional<Info> copyOfFirst(String name) {
    for (long offer = address; offer != 0; offer = C.field(offer, Abi.INFO_NEXT)) {
      long provider = C.field(C.field(offer, Abi.INFO_FABRIC_ATTR), Abi.FABRIC_ATTR_PROV_NAME);
      if (C.at(provider).getString(0).equals(name)) {
        return Optional.of(new Info(Libfabric.get().call("fi_dupinfo", offer)));
      }
    }
    return Optional.empty();
  }

  private MemorySegment attributes(long offset) {
    return C.at(C.field(address, offset));
  }

  /** {@code fi_freeinfo} frees the strings in the hints. */
  private static long mallocated(String text) {
    try (Arena arena = Arena.ofConfined()) {
      return C.call(C.libc("strdup"), arena.allocateFrom(text).address());
    }
  }
}
