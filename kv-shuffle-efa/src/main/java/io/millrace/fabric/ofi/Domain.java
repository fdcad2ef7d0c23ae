package io.millrace.fabric.ofi;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.millrace.engine.transport.TransportException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;

/** One provider's access to one network interface. It owns the memory registered with it. */
public final class Domain implements AutoCloseable {
  private static final SecureRandom KEYS = new SecureRandom();
  private static final long PAGE_BYTES = 4096;

  private final Provider provider;
  private final Info info;
  private final boolean takesGpuMemory;
  private final UnaryOperator<Queue> layer;
  private final Arena arena = Arena.ofShared();
  private final Deque<Runnable> cleanups = new ArrayDeque<>();
  private final long fabric;
  private final long domain;

  private Domain(Provider provider, Info info, boolean takesGpuMemory, UnaryOperator<Queue> layer) {
    this.provider = provider;
    this.info = info;
    this.takesGpuMemory = takesGpuMemory;
    this.layer = layer;
    cleanups.push(arena::close);
    cleanups.push(info::close);
    Libfabric library = Libfabric.get();
    try {
      fabric =
          own(
              out ->
                  library.check(
                      "fi_fabric", (int) library.call("fi_fabric", info.fabricAttributes(), out)));
      domain = own(out -> Call.FI_DOMAIN.require(fabric, info.address(), out));
    } catch (RuntimeException e) {
      free();
      throw e;
    }
  }

  /**
   * Opens the provider, or says in one line why it cannot.
   *
   * @param host the only address that tcp listens on
   * @param gpuMemory whether to ask for the means to register GPU memory
   * @param layer wraps each queue, so that tests can watch it
   */
  public static Domain open(
      Provider provider, InetAddress host, boolean gpuMemory, UnaryOperator<Queue> layer) {
    String node =
        switch (provider) {
          case EFA -> null;
          case SHM -> SharedRegions.NODE;
          case TCP -> host.getHostAddress();
        };
    // Only on efa does FI_HMEM mean that the NIC reaches the GPU. tcp would copy on the polling
    // thread, and shm would use CUDA IPC, which fails between endpoints of one process.
    Optional<Info> direct =
        gpuMemory && provider == Provider.EFA ? Info.find(provider, node, true) : Optional.empty();
    Info info =
        direct
            .or(() -> Info.find(provider, node, false))
            .orElseThrow(() -> missing(provider, host));
    return new Domain(provider, info, direct.isPresent(), layer);
  }

  public Provider provider() {
    return provider;
  }

  public Queue openQueue() {
    NativeQueue queue = new NativeQueue(provider, info, fabric, domain);
    if (provider == Provider.SHM) {
      return layer.apply(SharedRegions.track(this, queue));
    }
    return layer.apply(provider.usesRxm() ? new RxmQueue(queue) : queue);
  }

  /** Registered memory for sends and receives, freed with the domain. */
  public Region allocate(long bytes) {
    return register(arena.allocate(bytes, PAGE_BYTES), Access.MESSAGES, Abi.FI_HMEM_SYSTEM, 0);
  }

  /** Room for an {@code fi_context2}, freed with the domain. */
  public long allocateContext() {
    return arena.allocate(Queue.CONTEXT_BYTES, Long.BYTES).address();
  }

  /** Opens host memory to reads until the domain closes. Only efa touches it, to pin it. */
  public Region register(MemorySegment memory) {
    return register(memory, Access.READS, Abi.FI_HMEM_SYSTEM, 0);
  }

  /** Opens GPU memory to reads until the domain closes, or says why it cannot. */
  public Region registerCuda(MemorySegment memory, int device) {
    if (!takesGpuMemory) {
      throw new TransportException(
          "the %s provider of %s cannot reach GPU memory"
              .formatted(provider, Libfabric.get().file()));
    }
    return register(memory, Access.READS, Abi.FI_HMEM_CUDA, device);
  }

  /** Its queues must be closed first. */
  @Override
  public void close() {
    if (provider == Provider.SHM) {
      SharedRegions.retire(this);
    } else {
      free();
    }
  }

  void free() {
    while (!cleanups.isEmpty()) {
      cleanups.pop().run();
    }
  }

  private Region register(MemorySegment memory, Access access, int kind, int device) {
    try (Arena call = Arena.ofConfined()) {
      MemorySegment iovec = call.allocateFrom(JAVA_LONG, memory.address(), memory.byteSize());
      MemorySegment attributes = call.allocate(Abi.STRUCT_BYTES, Long.BYTES);
      attributes.set(JAVA_LONG, Abi.MR_ATTR_IOV, iovec.address());
      attributes.set(JAVA_LONG, Abi.MR_ATTR_IOV_COUNT, 1);
      attributes.set(JAVA_LONG, Abi.MR_ATTR_ACCESS, access.flags);
      attributes.set(JAVA_LONG, Abi.MR_ATTR_REQUESTED_KEY, KEYS.nextLong(Long.MAX_VALUE));
      attributes.set(JAVA_INT, Abi.MR_ATTR_IFACE, kind);
      attributes.set(JAVA_INT, Abi.MR_ATTR_DEVICE, device);
      long mr = own(out -> Call.FI_MR_REGATTR.require(domain, attributes.address(), 0, out));
      long start = info.usesVirtualAddresses() ? memory.address() : 0;
      return new Region(
          memory,
          access,
          C.field(mr, Abi.MR_DESC),
          new Region.Remote(start, C.field(mr, Abi.MR_KEY)));
    }
  }

  private long own(LongConsumer opener) {
    long fid = C.result(opener);
    cleanups.push(() -> Call.FI_CLOSE.invoke(fid));
    return fid;
  }

  private static TransportException missing(Provider provider, InetAddress host) {
    Libfabric library = Libfabric.get();
    String remedy =
        switch (provider) {
          case EFA -> "it needs an EFA device and a libfabric built for it; elsewhere use tcp";
          case SHM -> "it needs a writable /dev/shm with free space";
          case TCP -> "check that %s is an address of this host".formatted(host.getHostAddress());
        };
    return new TransportException(
        "libfabric %s (%s) offers no %s fabric here: %s"
            .formatted(library.version(), library.file(), provider, remedy));
  }
}
