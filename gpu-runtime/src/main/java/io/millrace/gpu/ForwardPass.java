package io.millrace.gpu;

import static io.millrace.model.Precision.BF16;
import static io.millrace.model.Precision.F32;
import static java.util.stream.Collectors.groupingBy;

import io.millrace.gpu.DeviceWeights.Layer;
import io.millrace.gpu.DeviceWeights.Norm;
import io.millrace.gpu.Products.Operands;
import java.util.List;
import java.util.function.Function;

/** Queues the kernels of one step, from token ids to token ids. */
final class ForwardPass {
  private final Stream stream;
  private final Shape shape;
  private final DeviceWeights weights;
  private final Products products;
  private final Workspace at;
  private final Attention attention;
  private final Sampler sampler;
  private final Kernel embed;
  private final Kernel addNorm;
  private final Kernel addFinalNorm;
  private final Kernel activate;
  private final Kernel keepRows;

  ForwardPass(CudaModel model, Stream stream, Workspace workspace, long pool) {
    this.stream = stream;
    this.at = workspace;
    shape = model.shape();
    weights = model.weights();
    products = model.products();
    Kernels kernels = model.kernels();
    attention = new Attention(stream, kernels, shape, workspace, pool);
    sampler = new Sampler(stream, kernels, shape, workspace);
    embed = kernels.find("rows", "embed");
    addNorm = kernels.find("rows", "add_norm_bf16");
    addFinalNorm = kernels.find("rows", "add_norm_f16");
    activate = kernels.find("rows", "activate");
    keepRows = kernels.find("rows", "keep_rows");
  }

  void launch(StepLayout step) {
    int rows = step.rows();
    long residual = at.residual;
    long table = weights.embedding().address();
    stream.launch(embed, rows, 1, residual, at.step, at.choices, table, weights.positions());
    List<Layer> layers = weights.layers();
    normalize(addNorm, rows, residual, 0, 0, layers.getFirst().attentionNorm());
    for (int i = 0; i < layers.size(); i++) {
      Layer layer = layers.get(i);
      boolean last = i == layers.size() - 1;
      multiply(rows, at.wide, at.normed, layer.qkv().matrix(), layer.out().matrix());
      attention.launch(step, layer.heads(), layer.qkv().bias());
      long attended = at.narrow;
      // After the last attention no row affects another, so only the sampled ones go on.
      if (last && step.samples() < rows) {
        rows = step.samples();
        if (rows == 0) {
          return;
        }
        residual = keepRows(step, at.keptResidual, residual, shape.hidden() * F32.bytes());
        attended = keepRows(step, at.keptAttended, attended, shape.attendedWidth() * BF16.bytes());
      }
      multiply(rows, at.update, attended, layer.out().matrix(), layer.up().matrix());
      normalize(addNorm, rows, residual, at.update, layer.out().bias(), layer.feedForwardNorm());
      multiply(rows, at.wide, at.normed, layer.up().matrix(), layer.down().matrix());
      activate(rows, layer);
      Matrix nextMatrix = last ? weights.head() : layers.get(i + 1).qkv().matrix();
      Norm nextNorm = last ? weights.finalNorm() : layers.get(i + 1).attentionNorm();
      multiply(rows, at.update, at.narrow, layer.down().matrix(), nextMatrix);
      normalize(
          last ? addFinalNorm : addNorm, rows, residual, at.update, layer.down().bias(), nextNorm);
    }
    products.multiply(stream, logits(rows), weights.head(), null);
    sampler.launch(step);
  }

  /** Chooses the products of a layer for this many rows. Overwrites activations. */
  void tuneLayers(int rows) {
    tune(rows, at.wide, at.normed, layer -> layer.qkv().matrix());
    tune(rows, at.update, at.narrow, layer -> layer.out().matrix());
    tune(rows, at.wide, at.normed, layer -> layer.up().matrix());
    tune(rows, at.update, at.narrow, layer -> layer.down().matrix());
  }

  void tuneLogits(int samples) {
    products.tune(stream, logits(samples), List.of(weights.head()));
  }

  private void tune(int rows, long out, long in, Function<Layer, Matrix> role) {
    Operands operands = new Operands(out, in, rows, at.library);
    weights.layers().stream()
        .map(role)
        .collect(groupingBy(Matrix::bytes))
        .values()
        .forEach(matrices -> products.tune(stream, operands, matrices));
  }

  private Operands logits(int rows) {
    return new Operands(at.logits, at.normed, rows, at.library);
  }

  private void multiply(int rows, long out, long in, Matrix matrix, Matrix next) {
    products.multiply(stream, new Operands(out, in, rows, at.library), matrix, next);
  }

  private void normalize(
      Kernel kernel, int rows, long residual, long update, long bias, Norm norm) {
    long epsilon = Stream.bits(norm.epsilon());
    stream.launch(
        kernel, rows, 1, at.normed, residual, update, bias, norm.scale(), norm.shift(), epsilon);
  }

  private void activate(int rows, Layer layer) {
    int width = layer.down().matrix().inputs();
    int gated = layer.up().matrix().outputs() > width ? 1 : 0;
    int gelu =
        switch (layer.activation()) {
          case SILU -> 0;
          case GELU_TANH -> 1;
        };
    int blocks = Math.ceilDiv(width, 8 * activate.threads());
    stream.launch(
        activate, rows, blocks, at.narrow, at.wide, layer.up().bias(), width, gated, gelu);
  }

  private long keepRows(StepLayout step, long to, long from, int rowBytes) {
    long samples = at.step + step.samplesOffset();
    stream.launch(keepRows, step.samples(), 1, to, from, samples, rowBytes / 16);
    return to;
  }
}
