package io.millrace.gpu;

import static java.util.Objects.requireNonNull;

import io.millrace.gpu.FusedModel.AttentionBlock;
import io.millrace.gpu.FusedModel.CompressedAttention;
import io.millrace.gpu.FusedModel.FeedForward;
import io.millrace.gpu.FusedModel.HeadNorms;
import io.millrace.gpu.FusedModel.Mixture;
import io.millrace.gpu.FusedModel.SelfAttention;
import io.millrace.model.Expert;
import io.millrace.model.Op;
import io.millrace.model.Op.Activation;
import io.millrace.model.Weight;
import io.millrace.model.Weights.KvScales;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A fused model in device memory. Bare addresses are of float32 numbers, and are 0 where the model
 * has no such thing.
 */
record DeviceWeights(
    Matrix embedding,
    long positions,
    List<Layer> layers,
    Norm finalNorm,
    Matrix head,
    @Nullable TowerWeights tower) {

  record Layer(
      Norm attentionNorm,
      Linear qkv,
      AnyHeads heads,
      Linear out,
      Norm feedForwardNorm,
      Feed feed,
      int features) {}

  sealed interface Feed {
    /** What first multiplies the norm's output. */
    Matrix first();

    /** The block that every row goes through. */
    Optional<Dense> dense();
  }

  record Dense(Linear up, Activation activation, Linear down) implements Feed {
    @Override
    public Matrix first() {
      return up.matrix();
    }

    @Override
    public Optional<Dense> dense() {
      return Optional.of(this);
    }
  }

  /** {@code gate} and {@code bias} are the router's. */
  record Routed(Op.Experts op, Matrix gate, long bias, Stack held, @Nullable Dense shared)
      implements Feed {
    @Override
    public Matrix first() {
      return gate;
    }

    @Override
    public Optional<Dense> dense() {
      return Optional.ofNullable(shared);
    }
  }

  /** Experts one after another. In {@code up}, each has its gate's rows first. */
  record Stack(Matrix up, Matrix down) {}

  record Linear(Matrix matrix, long bias) {}

  record Norm(long scale, long shift, float epsilon) {}

  /** What attention does with each head. */
  sealed interface AnyHeads {}

  record Heads(
      int layer,
      float scale,
      long queryScale,
      long keyScale,
      float epsilon,
      long turns,
      KvScales kvScales)
      implements AnyHeads {}

  /**
   * The weights between latent attention's first product and its last.
   *
   * @param keys for each head, what turns its query into one for the latent
   * @param values for each head, what turns the attended latent into its output
   * @param kvScale what FP8 KV is divided by
   */
  record LatentHeads(
      Op.LatentAttention op,
      @Nullable Norm queryNorm,
      Matrix query,
      Norm latentNorm,
      Matrix keys,
      Matrix values,
      long turns,
      float kvScale)
      implements AnyHeads {}

  /** Only the rank that {@code leads} turns tokens and pictures into rows, and rows into logits. */
  static DeviceWeights place(FusedModel model, WeightPlacer placer, boolean leads) {
    int logitsWidth = model.shape().logitsWidth();
    Matrix embedding = leads ? placer.vocabulary(model.embedding(), logitsWidth) : Matrix.ABSENT;
    boolean ownHead = leads && !model.head().equals(model.embedding());
    return new DeviceWeights(
        embedding,
        leads ? placer.floats(model.positions()) : 0,
        model.layers().stream()
            .map(
                layer ->
                    layer(model.shape(), layer, layer.equals(model.layers().getLast()), placer))
            .toList(),
        norm(model.finalNorm(), placer),
        ownHead ? placer.vocabulary(model.head(), logitsWidth) : embedding,
        leads && model.tower() != null ? TowerWeights.place(model.tower(), placer) : null);
  }

  /**
   * The last feed-forward block is never rounded to FP8, unless it has experts. Its errors go
   * straight to the logits, and it runs only for sampled rows.
   */
  private static Layer layer(
      Shape shape, FusedModel.Layer layer, boolean last, WeightPlacer placer) {
    AttentionBlock attention = layer.attention();
    return new Layer(
        norm(attention.norm(), placer),
        attention instanceof CompressedAttention
            ? new Linear(placer.grouped(attention.qkv().weights()), 0)
            : linear(attention.qkv(), true, placer),
        switch (attention) {
          case SelfAttention plain -> heads(plain, plain.headNorms(), placer);
          case CompressedAttention latent -> latentHeads(latent, latent.queryNorm(), placer);
        },
        linear(attention.out(), true, placer),
        norm(layer.feedForward().norm(), placer),
        switch (layer.feedForward()) {
          case FeedForward block ->
              new Dense(
                  linear(block.up(), !last, placer),
                  block.activation(),
                  linear(block.down(), !last, placer));
          case Mixture block ->
              routed(requireNonNull(shape.experts()), block.routed(), block.shared(), placer);
        },
        layer.features());
  }

  private static Routed routed(
      ExpertShape shape, Op.Experts op, @Nullable Expert shared, WeightPlacer placer) {
    Weight gate = op.router().gate();
    return new Routed(
        op,
        placer.padded(List.of(gate), shape.routerWidth(), gate.columns()),
        placer.floats(op.router().bias()),
        stack(op.held(), placer),
        shared == null ? null : dense(stack(List.of(shared), placer)));
  }

  private static Dense dense(Stack one) {
    return new Dense(new Linear(one.up(), 0), Activation.SILU, new Linear(one.down(), 0));
  }

  private static Stack stack(List<Expert> experts, WeightPlacer placer) {
    return new Stack(
        placer.grouped(experts.stream().flatMap(one -> Stream.of(one.gate(), one.up())).toList()),
        placer.grouped(experts.stream().map(Expert::down).toList()));
  }

  private static LatentHeads latentHeads(
      CompressedAttention attention, FusedModel.@Nullable Norm queryNorm, WeightPlacer placer) {
    Op.LatentAttention op = attention.op();
    return new LatentHeads(
        op,
        queryNorm == null ? null : norm(queryNorm, placer),
        placer.grouped(List.of(attention.query())),
        norm(attention.latentNorm(), placer),
        placer.transposed(IntStream.range(0, op.heads()).mapToObj(op::keys).toList()),
        placer.unrounded(IntStream.range(0, op.heads()).mapToObj(op::values).toList()),
        placer.turns(new Rotation(op.frequencies(), new int[op.frequencies().length])),
        placer.kvScales(op.layer()).key());
  }

  private static Heads heads(
      SelfAttention attention, @Nullable HeadNorms norms, WeightPlacer placer) {
    return new Heads(
        attention.layer(),
        attention.scale(),
        norms == null ? 0 : placer.scale(norms.query()),
        norms == null ? 0 : placer.scale(norms.key()),
        norms == null ? 0 : norms.epsilon(),
        placer.turns(attention.rotation()),
        placer.kvScales(attention.layer()));
  }

  private static Linear linear(
      FusedModel.Projection projection, boolean roundable, WeightPlacer placer) {
    return new Linear(
        placer.stacked(projection.weights(), roundable), placer.floats(projection.biases()));
  }

  static Norm norm(FusedModel.Norm norm, WeightPlacer placer) {
    return new Norm(placer.scale(norm.scale()), placer.floats(norm.shift()), norm.epsilon());
  }
}
