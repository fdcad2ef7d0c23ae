package io.millrace.gpu;

import io.millrace.gpu.DeviceWeights.Routed;
import io.millrace.gpu.GroupedProducts.Ending;
import io.millrace.gpu.GroupedProducts.Grouping;
import io.millrace.gpu.GroupedProducts.Input;
import io.millrace.gpu.GroupedProducts.Rows;
import io.millrace.gpu.GroupedProducts.Tiling;
import io.millrace.gpu.Products.Operands;
import io.millrace.model.Router;
import java.util.Objects;

/**
 * Launches a layer's routed experts. Grids depend only on the number of rows, so a CUDA graph
 * serves whatever the rows choose.
 */
final class Experts {
  /** Beyond this, tiles of more than 8 rows pay, as they read a router's matrix less often. */
  private static final int MOST_FEW_ROWS = 256;

  private final Stream stream;
  private final GroupedProducts products;
  private final int hidden;
  private final ExpertShape shape;
  private final ExpertWorkspace at;
  private final Kernel fewLogits;
  private final Kernel route;
  private final Kernel sort;
  private final Kernel combine;

  Experts(
      Stream stream, Kernels kernels, Products products, Shape shape, ExpertWorkspace workspace) {
    this.stream = stream;
    this.products = products.grouped();
    this.shape = Objects.requireNonNull(shape.experts());
    hidden = shape.hidden();
    at = workspace;
    fewLogits = kernels.find("product", "router_product");
    route = kernels.find("experts", "route");
    sort = kernels.find("experts", "sort_slots");
    combine = kernels.find("experts", "combine");
  }

  /**
   * Writes {@link ExpertWorkspace#choices} and their factors.
   *
   * @param step the step's description, which tells the rows that only pad it; or 0 if none does
   */
  void route(int rows, long in, Routed layer, long step) {
    Router router = layer.op().router();
    writeLogits(rows, in, layer.gate());
    stream.launch(
        route,
        rows,
        1,
        at.choices,
        at.factors,
        at.logits,
        layer.bias(),
        step,
        router.scoring() == Router.Scoring.SIGMOID ? 1 : 0,
        router.normalized() ? 1 : 0,
        Stream.bits(router.scale()));
  }

  /**
   * Runs the held experts on the rows that chose them.
   *
   * @param tally where {@link ExpertTally} counts them, or 0
   */
  void run(int rows, long in, Routed layer, long tally) {
    int slots = rows * shape.chosen();
    int held = layer.op().held().size();
    Tiling tiling = products.forExperts(slots / shape.count(), layer.held().up());
    // An expert's first slot opens a run, and then every so many open another.
    int busy = Math.min(held, slots);
    int runs = busy + (slots - busy) / tiling.rows;
    stream.launch(
        sort,
        1,
        1,
        at.sorted,
        at.runs,
        tally,
        at.choices,
        slots,
        layer.op().first(),
        held,
        tiling.rows,
        runs);
    Grouping by = new Grouping(tiling, held, runs, slots, at.runs, at.sorted);
    Input normed = new Input(new Rows(in, hidden), shape.chosen(), at.spare);
    Input inner = new Input(new Rows(at.inner, shape.inner()), 1, at.spare);
    products.multiply(stream, Ending.GATED, at.inner, normed, layer.held().up(), by);
    products.multiply(stream, Ending.PLAIN, at.outputs, inner, layer.held().down(), by);
  }

  /** Writes each row's sum over its held experts, plus that row of {@code more} unless it is 0. */
  void combine(int rows, long out, long more, Routed layer) {
    stream.launch(
        combine,
        rows,
        Math.ceilDiv(hidden, 8 * combine.threads()),
        out,
        more,
        at.outputs,
        at.choices,
        at.factors,
        layer.op().first(),
        layer.op().held().size());
  }

  private void writeLogits(int rows, long in, Matrix gate) {
    if (rows <= MOST_FEW_ROWS && hidden % 64 == 0) {
      stream.launch(
          fewLogits,
          gate.outputs() / 16,
          Math.ceilDiv(rows, 8),
          at.logits,
          in,
          gate.address(),
          rows,
          hidden);
    } else {
      products.multiply(stream, Ending.FLOATS, new Operands(at.logits, in, rows, 0, 0, true), gate);
    }
  }
}
