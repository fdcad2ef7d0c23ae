package io.millrace.gpu;

import io.millrace.engine.backend.DeviceException;
import io.millrace.engine.backend.ExpertDispatch;
import io.millrace.engine.backend.ExpertExchange;
import io.millrace.engine.backend.ExpertServer;
import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;
import io.millrace.engine.backend.Runner;
import io.millrace.model.Model;
import io.millrace.model.Share;
import io.millrace.model.Tower;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A model's shards on their GPUs, which are all different or all the same.
 *
 * @param nccl null unless there are several GPUs
 */
record CudaModel(Model model, List<Shard> shards, @Nullable Nccl nccl, long spareBytes)
    implements LoadedModel {
  /** For what the driver allocates itself: graphs, and cuBLAS's code as it is first used. */
  private static final long DRIVER_BYTES = 384 << 20;

  /** A generous guess at NCCL's buffers on each GPU. */
  private static final long NCCL_BYTES = 2L << 30;

  static CudaModel load(Model model, List<Integer> devices) {
    long gpus = devices.stream().distinct().count();
    if (gpus != 1 && gpus != devices.size()) {
      throw new DeviceException(
          "The ranks are on the GPUs %s. Give each a GPU of its own, or put all on one."
              .formatted(devices));
    }
    Nccl nccl = gpus > 1 ? new Nccl() : null;
    List<Shard> shards = loadShards(model, devices);
    long free = Long.MAX_VALUE;
    for (Shard shard : shards) {
      shard.device().bind();
      free = Math.min(free, shard.device().freeBytes());
    }
    return new CudaModel(model, shards, nccl, free / (shards.size() / gpus));
  }

  /** Each GPU has a link of its own to the host, so they load at once. */
  private static List<Shard> loadShards(Model model, List<Integer> devices) {
    Thread.Builder threads = Thread.ofPlatform().name("millrace-rank-", 0).daemon();
    List<CompletableFuture<Shard>> loads =
        IntStream.range(0, devices.size())
            .mapToObj(
                rank ->
                    CompletableFuture.supplyAsync(
                        () -> Shard.load(model, new Share(rank, devices.size()), devices.get(rank)),
                        threads::start))
            .toList();
    try {
      Futures.joinAll(loads);
      return loads.stream().map(CompletableFuture::join).toList();
    } catch (RuntimeException e) {
      loads.stream()
          .filter(load -> !load.isCompletedExceptionally())
          .forEach(load -> load.join().resources().close());
      throw e;
    }
  }

  /** The rank that has the embedding, the output matrix and any tower. */
  Shard leader() {
    return shards.getFirst();
  }

  @Override
  public KvLayout kvLayout() {
    return leader().kvLayout();
  }

  @Override
  public @Nullable Tower tower() {
    return model.graph().tower();
  }

  @Override
  public String deviceName() {
    String name = leader().device().name();
    if (shards.size() == 1) {
      return name;
    }
    return nccl == null ? name + ", " + shards.size() + " ranks" : shards.size() + " x " + name;
  }

  @Override
  public long workspaceBytes(Limits limits) {
    Shard.Vision vision = leader().vision();
    return decoderBytes(leader().shape(), stepWriter(), nccl != null, limits)
        + (vision == null ? 0 : new TowerWorkspace(0, vision.shape(), limits).bytes)
        + (sharesExperts() ? CudaExpertServer.rankBytes(this) : 0);
  }

  static long decoderBytes(Shape shape, StepWriter writer, boolean severalGpus, Limits limits) {
    return new Workspace(0, shape, writer, limits).bytes
        + (severalGpus ? NCCL_BYTES : 0)
        + DRIVER_BYTES;
  }

  @Override
  public int preferredStepTokens() {
    return leader().device().multiprocessors() >= 100 ? 8192 : 2048;
  }

  @Override
  public Runner open(Limits limits, int pages) {
    if (sharesExperts()) {
      throw new IllegalStateException("This model has only some experts, so it needs an exchange");
    }
    return openRunner(limits, pages, null);
  }

  @Override
  public Runner open(Limits limits, int pages, ExpertExchange exchange) {
    return openRunner(
        limits, pages, sharesExperts() ? new ExpertDispatch(exchange, model.experts()) : null);
  }

  @Override
  public ExpertServer openExperts() {
    if (model.graph().experts().isEmpty()) {
      throw new IllegalStateException("This model has no experts to serve");
    }
    return build(own -> new CudaExpertServer(own, this));
  }

  private Runner openRunner(Limits limits, int pages, @Nullable ExpertDispatch dispatch) {
    int maxPositions = model.graph().maxPositions();
    if (leader().weights().positions() != 0 && limits.contextTokens() > maxPositions) {
      throw new IllegalArgumentException(
          "A context of %d tokens is longer than the model's %d positions"
              .formatted(limits.contextTokens(), maxPositions));
    }
    if (leader().kernels().has(GroupedProducts.FILE)
        && limits.stepTokens() > GroupedProducts.MOST_ROWS) {
      throw new IllegalArgumentException(
          "Steps of %d tokens are too long for this model's kernels; set --step-tokens to at most %d"
              .formatted(limits.stepTokens(), GroupedProducts.MOST_ROWS));
    }
    if (tower() == null && limits.towerTokens() > 0) {
      throw new IllegalArgumentException("The limits allow pictures, but the model has no tower");
    }
    return build(own -> new CudaRunner(own, this, limits, pages, dispatch));
  }

  private <T> T build(Function<List<Resources>, T> owner) {
    requireOpen();
    return Resources.buildAcross(shards.stream().map(Shard::device).toList(), owner);
  }

  private boolean sharesExperts() {
    return model.experts().count() > 1;
  }

  void requireOpen() {
    leader().resources().requireOpen("The model");
  }

  StepWriter stepWriter() {
    return new StepWriter(leader().shape(), leader().device().multiprocessors());
  }

  @Override
  public void close() {
    shards.forEach(shard -> shard.resources().close());
  }
}
