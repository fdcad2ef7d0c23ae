package io.millrace.cli.plan;

import io.millrace.cli.cost.ModelCost;
import io.millrace.engine.backend.ExpertExchange;
import io.millrace.engine.backend.Limits;
import io.millrace.gpu.CudaBackend;
import io.millrace.model.Graph;
import io.millrace.model.Op;
import io.millrace.model.Quantization;
import io.millrace.model.Share;
import io.millrace.model.Weight;
import java.util.List;

/**
 * One GPU's part of a model, counted from the graph that its rank would run.
 *
 * <p>Workers that share experts save memory and no work: each answers the others' calls, which
 * takes as long as its own calls take them. So only {@code storedBytes} is less for them.
 *
 * @param sharers the workers that hold one set of experts between them
 * @param routedLayers how many of the layers have experts
 * @param latentLayers how many have latent attention
 * @param storedBytes all of its weights
 * @param libraryFlops a token's products that cuBLASLt can do, where one in FP8 counts half
 * @param groupedFlops the others: of experts, latent attention and block-scaled weights
 * @param pairFlops attention from one token to another, which runs in 16 bits whatever KV is in
 * @param activationBytes what the kernels between the products move for a row
 * @param workspaceBytes what a runner sets aside
 * @param collectives with the worker's other ranks
 * @param exchanges with the other sharers
 */
record Shard(
    int ranks,
    int sharers,
    int layers,
    int routedLayers,
    int latentLayers,
    ModelCost cost,
    double storedBytes,
    double libraryFlops,
    double groupedFlops,
    double pairFlops,
    double activationBytes,
    double workspaceBytes,
    Traffic collectives,
    Traffic exchanges) {
  /** The default on these cards. */
  static final int STEP_TOKENS = 8192;

  /** The most that was measured. */
  static final int MOST_SEQUENCES = 512;

  /** Of both cards. */
  private static final int MULTIPROCESSORS = 132;

  /** How often a step waits for other GPUs, and what it sends them for each row in all. */
  record Traffic(int count, double rowBytes) {
    private static Traffic of(List<? extends Op> ops, int numberBytes, double copies) {
      double numbers = ops.stream().mapToDouble(op -> op.out().width()).sum();
      return new Traffic(copies == 0 ? 0 : ops.size(), numberBytes * numbers * copies);
    }
  }

  static Shard of(Subject model, int ranks, int sharers) {
    Graph graph = model.graph().shard(new Share(0, ranks));
    Graph held = model.graph().withExperts(new Share(0, sharers)).shard(new Share(0, ranks));
    ModelCost cost = ModelCost.of(graph, model.precision());
    ModelCost plain = ModelCost.of(graph, Quantization.NONE);
    double grouped =
        model.blockScaled() || graph.latent()
            ? cost.tokenFlops()
            : cost.expertBytes() * cost.expertChance();
    Limits limits = new Limits(STEP_TOKENS, MOST_SEQUENCES, graph.maxPositions());
    List<Op> layers = ModelCost.layerOps(graph);
    List<Op> reductions = graph.ops().stream().filter(Op.AllReduce.class::isInstance).toList();
    return new Shard(
        ranks,
        sharers,
        graph.layers(),
        graph.experts().size(),
        graph.latent() ? graph.layers() : 0,
        cost,
        storedBytes(held, model),
        cost.tokenFlops() - grouped,
        grouped,
        plain.pairFlops(),
        Short.BYTES * layers.stream().mapToDouble(Shard::rowNumbers).sum(),
        CudaBackend.workspaceBytes(graph, ranks > 1, MULTIPROCESSORS, limits),
        // A ring passes all but a rank's own part round twice.
        Traffic.of(reductions, Short.BYTES, 2.0 * (ranks - 1) / ranks),
        Traffic.of(graph.experts(), Float.BYTES, 2.0 * (sharers - 1)));
  }

  /** The calls to other sharers that a step waits for in turn, since one carries only so much. */
  double calls(double rows) {
    if (exchanges.count() == 0) {
      return 0;
    }
    double oneWay = rows * exchanges.rowBytes() / exchanges.count() / (2 * (sharers - 1));
    return exchanges.count() * Math.ceil(oneWay / ExpertExchange.MAX_BYTES);
  }

  private static double storedBytes(Graph graph, Subject model) {
    ModelCost plain = ModelCost.of(graph, Quantization.NONE);
    ModelCost held = ModelCost.of(graph, model.precision());
    double saved =
        plain.weightBytes() + plain.expertBytes() - held.weightBytes() - held.expertBytes();
    double numbers = graph.weights().stream().mapToDouble(Weight::elements).sum();
    // Quantizing leaves most of a dense last layer in 16 bits.
    double unrounded = model.storedInFp8() || !graph.experts().isEmpty() ? 0 : 1.0 / graph.layers();
    return Short.BYTES * numbers - saved * (1 - unrounded);
  }

  /** What an op's products read and write for a row. */
  private static double rowNumbers(Op any) {
    return switch (any) {
      case Op.Linear op -> rowNumbers(op.weight());
      case Op.Experts op ->
          op.held().getFirst().weights().mapToDouble(Shard::rowNumbers).sum()
              * op.router().chosen()
              * op.held().size()
              / op.router().experts();
      default -> 0;
    };
  }

  private static double rowNumbers(Weight matrix) {
    return matrix.rows() + matrix.columns();
  }
}
