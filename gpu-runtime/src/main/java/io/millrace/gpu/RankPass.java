package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F32;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import io.millrace.gpu.DeviceWeights.Dense;
import io.millrace.gpu.DeviceWeights.Heads;
import io.millrace.gpu.DeviceWeights.LatentHeads;
import io.millrace.gpu.DeviceWeights.Layer;
import io.millrace.gpu.DeviceWeights.Linear;
import io.millrace.gpu.DeviceWeights.Norm;
import io.millrace.gpu.DeviceWeights.Routed;
import io.millrace.gpu.Products.Operands;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Queues one rank's kernels between the collectives of a step. {@link ForwardPass} has the order.
 */
final class RankPass {
  private final Stream stream;
  private final Shape shape;
  private final DeviceWeights weights;
  private final Products products;
  private final Workspace at;
  private final RowKernels between;
  private final @Nullable Attention attention;
  private final @Nullable LatentAttention latent;
  private final @Nullable Experts experts;

  /** Null if there is no other rank. */
  private final @Nullable Kernel finishSums;

  // Where the step's rows have got to.
  private int rows;
  private long residual;
  private long attended;
  private Unfinished sums = Unfinished.NOTHING;

  RankPass(Rank rank) {
    stream = rank.stream();
    at = rank.at();
    shape = rank.shard().shape();
    weights = rank.shard().weights();
    products = rank.shard().products();
    Kernels kernels = rank.shard().kernels();
    long pool = rank.pool().pool().address();
    stream.device().bind();
    between = new RowKernels(stream, kernels, at);
    attention = shape.latent() == null ? new Attention(stream, kernels, shape, at, pool) : null;
    latent =
        attention == null ? new LatentAttention(stream, kernels, products, shape, at, pool) : null;
    experts = at.experts == null ? null : new Experts(stream, kernels, products, shape, at.experts);
    finishSums =
        kernels.has(Collectives.FILE) ? kernels.find(Collectives.FILE, "finish_sums") : null;
  }

  /** Directs this thread's CUDA calls to the rank's GPU. */
  RankPass bound() {
    stream.device().bind();
    return this;
  }

  void embed(StepLayout step, long features) {
    between.embed(step.rows(), weights, features);
  }

  void begin(StepLayout step) {
    rows = step.rows();
    residual = at.residual;
    Layer first = layer(0);
    between.normalize(
        rows, residual, 0, Unfinished.NOTHING, first.attentionNorm(), first.qkv().matrix());
  }

  void attend(StepLayout step, int number) {
    Layer layer = layer(number);
    switch (layer.heads()) {
      case Heads heads ->
          requireNonNull(attention).launch(step, heads, expand(layer.qkv(), layer.out().matrix()));
      case LatentHeads heads -> {
        expand(layer.qkv(), heads.query());
        requireNonNull(latent).launch(step, heads);
      }
    }
    attended = at.narrow;
  }

  void keepSampled(StepLayout step) {
    rows = step.samples();
    residual = between.keep(step, at.keptResidual, residual, shape.hidden() * F32.bytes());
    attended = between.keep(step, at.keptAttended, attended, shape.attendedWidth() * BF16.bytes());
  }

  /** Writes this rank's share of what attention adds to {@link Workspace#update}. */
  void project(int number) {
    Layer layer = layer(number);
    contract(
        between.attendedFor(layer.out().matrix(), rows, attended),
        layer.out(),
        layer.feed().first());
  }

  /** Adds that update, and does what comes before any routed expert. */
  void enterFeed(int number) {
    Layer layer = layer(number);
    between.normalize(
        rows, residual, at.update, sums, layer.feedForwardNorm(), layer.feed().first());
    if (layer.feed() instanceof Routed routed) {
      requireNonNull(experts).route(rows, at.normed, routed, residual == at.residual ? at.step : 0);
    }
  }

  /** Writes this rank's share of what the feed-forward block adds. See {@link Experts#run}. */
  void feed(int number, long tally) {
    switch (layer(number).feed()) {
      case Dense dense -> feed(dense, matrixAfter(number));
      case Routed routed -> {
        Dense shared = routed.shared();
        if (shared != null) {
          feed(shared, null);
        }
        requireNonNull(experts).run(rows, at.normed, routed, tally);
        experts.combine(rows, at.update, shared == null ? 0 : at.update, routed);
        sums = Unfinished.NOTHING;
      }
    }
  }

  private void feed(Dense dense, @Nullable Matrix next) {
    between.activate(rows, expand(dense.up(), dense.down().matrix()), dense);
    contract(at.narrow, dense.down(), next);
  }

  void addFeatures(StepLayout step, long features) {
    between.addFeatures(step, rows, residual, features);
  }

  /** Adds that update, and applies the norm that follows the layer. */
  void leave(int number) {
    Norm norm = isLast(number) ? weights.finalNorm() : layer(number + 1).attentionNorm();
    between.normalize(rows, residual, at.update, sums, norm, matrixAfter(number));
  }

  void logits() {
    products.multiply(stream, logitsOf(rows), weights.head(), null);
  }

  /** Chooses the products of a layer for this many rows. Overwrites activations. */
  void tuneLayers(int count) {
    tune(count, at.wide, at.normed, weights.layers(), Layer::qkv);
    tune(count, at.update, at.narrow, weights.layers(), Layer::out);
    List<Dense> blocks =
        weights.layers().stream().flatMap(layer -> layer.feed().dense().stream()).toList();
    tune(count, at.wide, at.normed, blocks, Dense::up);
    tune(count, at.update, at.narrow, blocks, Dense::down);
  }

  void tuneLogits(int samples) {
    products.tune(stream, logitsOf(samples), List.of(weights.head()));
  }

  private <T> void tune(int count, long out, long in, List<T> owners, Function<T, Linear> role) {
    Operands operands = new Operands(out, in, count, at.library, 0, in == at.normed);
    Map<Long, List<Matrix>> bySize =
        owners.stream().map(role).map(Linear::matrix).collect(groupingBy(Matrix::bytes));
    bySize.values().forEach(matrices -> products.tune(stream, operands, matrices));
  }

  private Layer layer(int number) {
    return weights.layers().get(number);
  }

  private boolean isLast(int number) {
    return number == weights.layers().size() - 1;
  }

  private Matrix matrixAfter(int number) {
    return isLast(number) ? weights.head() : layer(number + 1).qkv().matrix();
  }

  private Operands logitsOf(int count) {
    return new Operands(at.logits, at.normed, count, at.library, 0, true);
  }

  /** A block's first product, from {@link Workspace#normed} to {@link Workspace#wide}. */
  private Unfinished expand(Linear linear, Matrix next) {
    return multiply(
        new Operands(at.wide, at.normed, rows, at.library, at.update, true),
        at.normedScales,
        linear,
        next);
  }

  /** A block's second product, to {@link Workspace#update}. Ranks can only add up finished sums. */
  private void contract(long in, Linear linear, @Nullable Matrix next) {
    sums =
        multiply(
            new Operands(at.update, in, rows, at.library, at.wide, false),
            at.narrowScales,
            linear,
            next);
    if (finishSums != null && !sums.equals(Unfinished.NOTHING)) {
      stream.launch(
          finishSums, rows, 1, at.update, sums.bias(), sums.columnScales(), sums.rowScales());
      sums = Unfinished.NOTHING;
    }
  }

  private Unfinished multiply(
      Operands operands, long rowScales, Linear linear, @Nullable Matrix next) {
    products.multiply(stream, operands, linear.matrix(), next);
    return Products.readsFp8(operands.rows(), linear.matrix())
        ? new Unfinished(linear.bias(), linear.matrix().scales(), rowScales)
        : new Unfinished(linear.bias(), 0, 0);
  }
}
