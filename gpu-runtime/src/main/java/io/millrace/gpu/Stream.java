package io.millrace.gpu;

import static io.millrace.gpu.Device.check;
import static org.bytedeco.cuda.global.cudart.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
import static org.bytedeco.cuda.global.cudart.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
import static org.bytedeco.cuda.global.cudart.CU_STREAM_NON_BLOCKING;
import static org.bytedeco.cuda.global.cudart.cuGraphDestroy;
import static org.bytedeco.cuda.global.cudart.cuGraphExecDestroy;
import static org.bytedeco.cuda.global.cudart.cuGraphInstantiate;
import static org.bytedeco.cuda.global.cudart.cuGraphLaunch;
import static org.bytedeco.cuda.global.cudart.cuLaunchKernelEx;
import static org.bytedeco.cuda.global.cudart.cuMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cuMemsetD8Async;
import static org.bytedeco.cuda.global.cudart.cuStreamBeginCapture;
import static org.bytedeco.cuda.global.cudart.cuStreamCreate;
import static org.bytedeco.cuda.global.cudart.cuStreamDestroy;
import static org.bytedeco.cuda.global.cudart.cuStreamEndCapture;
import static org.bytedeco.cuda.global.cudart.cuStreamSynchronize;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.bytedeco.cuda.cudart.CUgraphExec_st;
import org.bytedeco.cuda.cudart.CUgraph_st;
import org.bytedeco.cuda.cudart.CUlaunchAttribute;
import org.bytedeco.cuda.cudart.CUlaunchConfig;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;

/** An ordered queue of work on a device. Nothing but {@link #await} waits for that work. */
final class Stream {
  private static final int MOST_ARGUMENTS = 17;
  private static final Executor LAUNCHERS =
      Executors.newCachedThreadPool(
          Thread.ofPlatform().name("millrace-launch-", 0).daemon().factory());

  private final Resources resources;
  private final CUstream_st handle = new CUstream_st();
  private final CUlaunchConfig config = new CUlaunchConfig().zero();
  private final CUlaunchAttribute earlyStart = new CUlaunchAttribute().zero();
  private final LongPointer values = new LongPointer(MOST_ARGUMENTS);
  private final PointerPointer<Pointer> addresses = new PointerPointer<>(MOST_ARGUMENTS);
  private final PointerPointer<Pointer> afterMap = new PointerPointer<>(1 + MOST_ARGUMENTS);

  Stream(Resources resources) {
    this.resources = resources;
    check(cuStreamCreate(handle, CU_STREAM_NON_BLOCKING), "create a stream");
    resources.onClose(() -> cuStreamDestroy(handle));
    for (int i = 0; i < MOST_ARGUMENTS; i++) {
      Address value = new Address(values.address() + (long) i * Long.BYTES);
      addresses.put(i, value);
      afterMap.put(1 + i, value);
    }
    earlyStart.id(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    earlyStart.value().programmaticStreamSerializationAllowed(1);
    config.gridDimZ(1).blockDimY(1).blockDimZ(1).hStream(handle).attrs(earlyStart);
    config.numAttrs(resources.device().capability() >= 90 ? 1 : 0);
  }

  Device device() {
    return resources.device();
  }

  CUstream_st handle() {
    return handle;
  }

  /**
   * Queues a grid of {@code across} by {@code down} blocks. A four-byte parameter is the low half
   * of its argument; see {@link #bits} for floats.
   */
  void launch(Kernel kernel, int across, int down, long... arguments) {
    launch(kernel, across, down, addresses, arguments);
  }

  /** The same for a kernel whose first parameter is a map. */
  void launch(Kernel kernel, int across, int down, TensorMap map, long... arguments) {
    afterMap.put(0, new Address(map.description().address()));
    launch(kernel, across, down, afterMap, arguments);
  }

  private void launch(
      Kernel kernel, int across, int down, PointerPointer<Pointer> parameters, long[] arguments) {
    values.put(arguments);
    config.gridDimX(across).gridDimY(down);
    config.blockDimX(kernel.threads()).sharedMemBytes(kernel.sharedBytes());
    check(cuLaunchKernelEx(config, kernel.function(), parameters, null), "launch a kernel");
  }

  static long bits(float value) {
    return Float.floatToRawIntBits(value);
  }

  /** Either address may be in device memory or in pinned host memory. */
  void copy(long to, long from, long bytes) {
    check(cuMemcpyAsync(to, from, bytes, handle), "copy memory");
  }

  void clear(long address, long bytes) {
    check(cuMemsetD8Async(address, (byte) 0, bytes, handle), "clear memory");
  }

  void await() {
    check(cuStreamSynchronize(handle), "finish its work");
  }

  /** Waits before memory is freed, even on a device that has failed. */
  void drain() {
    cuStreamSynchronize(handle);
  }

  /**
   * Records what {@code work} queues as a CUDA graph for each of the streams, and returns what
   * queues it all again.
   */
  static Runnable capture(List<Stream> streams, Resources owner, Runnable work) {
    List<Recording> recordings = new ArrayList<>();
    List<Runnable> graphs;
    try {
      List<Integer> results = new ArrayList<>();
      try {
        streams.forEach(stream -> recordings.add(stream.record()));
        work.run();
      } finally {
        recordings.forEach(recording -> results.add(recording.end()));
      }
      results.forEach(result -> check(result, "capture a graph"));
      graphs = recordings.stream().map(recording -> recording.build(owner)).toList();
    } finally {
      // After a failure too: NCCL cannot close while a graph of its collectives exists.
      recordings.forEach(Recording::destroy);
    }
    return graphs.size() == 1 ? graphs.getFirst() : () -> launchAtOnce(graphs);
  }

  /**
   * A launch may block. NCCL can then deadlock, unless each GPU's graph has a thread of its own.
   */
  private static void launchAtOnce(List<Runnable> graphs) {
    Futures.joinAll(
        graphs.stream().map(graph -> CompletableFuture.runAsync(graph, LAUNCHERS)).toList());
  }

  private Recording record() {
    device().bind();
    check(cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "begin a graph");
    return new Recording(this, new CUgraph_st());
  }

  private record Recording(Stream stream, CUgraph_st graph) {
    int end() {
      stream.device().bind();
      return cuStreamEndCapture(stream.handle, graph);
    }

    void destroy() {
      if (!graph.isNull()) {
        cuGraphDestroy(graph);
      }
    }

    Runnable build(Resources owner) {
      CUgraphExec_st executable = new CUgraphExec_st();
      stream.device().bind();
      check(cuGraphInstantiate(executable, graph, 0), "build a graph");
      owner.onClose(() -> cuGraphExecDestroy(executable));
      return () -> {
        stream.device().bind();
        check(cuGraphLaunch(executable, stream.handle), "launch a graph");
      };
    }
  }
}
