package io.millrace.gpu;

import static io.millrace.gpu.Device.check;
import static org.bytedeco.cuda.global.cudart.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
import static org.bytedeco.cuda.global.cudart.CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
import static org.bytedeco.cuda.global.cudart.cuCtxEnablePeerAccess;
import static org.bytedeco.cuda.global.cudart.cuCtxGetCurrent;
import static org.bytedeco.cuda.global.cudart.cuIpcCloseMemHandle;
import static org.bytedeco.cuda.global.cudart.cuIpcGetMemHandle;
import static org.bytedeco.cuda.global.cudart.cuIpcOpenMemHandle;

import io.millrace.engine.backend.DeviceException;
import io.millrace.engine.backend.KvMemory;
import io.millrace.engine.backend.KvMemory.Span;
import java.util.List;
import org.bytedeco.cuda.cudart.CUctx_st;
import org.bytedeco.cuda.cudart.CUipcMemHandle_v1;
import org.jspecify.annotations.Nullable;

/** Another pool on this host, as the source of copies into ours. They have their own stream. */
final class PoolMapping implements KvMemory.Mapping {
  private static final int HANDLE_BYTES = 64;
  private static final long TRIAL_BYTES = 1 << 20;

  private final Resources resources;
  private final KvPool target;
  private final long source;
  private final @Nullable KvPool neighbour;
  private final Stream copies;

  private PoolMapping(Resources resources, KvPool target, long source, @Nullable KvPool neighbour) {
    this.resources = resources;
    this.target = target;
    this.source = source;
    this.neighbour = neighbour;
    copies = new Stream(resources);
    // A first copy proves the mapping, and takes the driver's lazy set-up off the first request.
    long bytes = Math.min(TRIAL_BYTES, target.layout().pageBytes());
    long scratch = resources.allocate(bytes, "a trial copy");
    holdingSource(
        () -> {
          copies.copy(scratch, source, bytes);
          copies.await();
        });
  }

  static byte[] export(long address) {
    try (var handle = new CUipcMemHandle_v1()) {
      check(cuIpcGetMemHandle(handle, address), "share the KV pool with another process");
      byte[] bytes = new byte[HANDLE_BYTES];
      handle.reserved().get(bytes);
      return bytes;
    }
  }

  static PoolMapping ofProcess(Device device, KvPool target, byte[] handle) {
    return Resources.build(
        device, resources -> new PoolMapping(resources, target, open(resources, handle), null));
  }

  static PoolMapping ofNeighbour(Device device, KvPool target, KvPool neighbour) {
    if (neighbour.device() != device.index()) {
      enablePeerAccess(device, Device.numbered(neighbour.device()));
    }
    long source = neighbour.pool().address();
    return Resources.build(
        device, resources -> new PoolMapping(resources, target, source, neighbour));
  }

  @Override
  public void copy(List<Span> spans) {
    resources.requireOpen("The mapping");
    target.hold(() -> holdingSource(() -> copyAll(spans)));
  }

  @Override
  public void close() {
    resources.close();
  }

  private void copyAll(List<Span> spans) {
    resources.device().bind();
    try {
      for (Span span : spans) {
        long to = target.pool().asSlice(span.to(), span.bytes()).address();
        copies.copy(to, source + span.from(), span.bytes());
      }
    } catch (RuntimeException e) {
      copies.drain();
      throw e;
    }
    copies.await();
  }

  private void holdingSource(Runnable work) {
    if (neighbour == null) {
      work.run();
    } else {
      neighbour.hold(work);
    }
  }

  private static long open(Resources resources, byte[] bytes) {
    if (bytes.length != HANDLE_BYTES) {
      throw new DeviceException(
          "A CUDA IPC handle has %d bytes, not %d.".formatted(HANDLE_BYTES, bytes.length));
    }
    long[] address = new long[1];
    try (var handle = new CUipcMemHandle_v1()) {
      handle.reserved().put(bytes, 0, bytes.length);
      check(
          cuIpcOpenMemHandle(address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
          "map the KV pool of another process");
    }
    resources.onClose(() -> cuIpcCloseMemHandle(address[0]));
    return address[0];
  }

  /** Without it, CUDA would take every copy through the host and not say so. It stays enabled. */
  private static void enablePeerAccess(Device device, Device peer) {
    CUctx_st context = new CUctx_st();
    peer.bind();
    check(cuCtxGetCurrent(context), "find a GPU's context");
    synchronized (device) {
      device.bind();
      int result = cuCtxEnablePeerAccess(context, 0);
      if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) {
        check(result, "let GPU %d read GPU %d".formatted(device.index(), peer.index()));
      }
    }
  }
}
