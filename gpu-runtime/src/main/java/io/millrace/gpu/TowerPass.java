package io.millrace.gpu;

import io.millrace.engine.backend.Limits;
import io.millrace.gpu.DeviceWeights.Linear;
import io.millrace.gpu.PassWriter.Written;
import io.millrace.gpu.Products.Operands;
import io.millrace.gpu.TowerWeights.Hidden;
import io.millrace.gpu.TowerWeights.Layer;
import io.millrace.gpu.TowerWeights.Merger;
import io.millrace.model.Patching;
import io.millrace.model.Picture;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Queues the kernels of one pass of a tower, from pixels to features. */
final class TowerPass {
  private final Stream stream;
  private final Patching patching;
  private final TowerWeights weights;
  private final Products products;
  private final long library;
  private final TowerWorkspace at;
  private final TowerKernels between;
  private final MemorySegment description;
  private final PassWriter writer;

  /** Until this, the device may still be reading {@link #description}. */
  private final Event copied;

  /** {@code library} is cuBLAS's workspace on this stream. */
  TowerPass(
      Resources resources,
      Stream stream,
      Shard model,
      Shard.Vision vision,
      Limits limits,
      long library) {
    this.stream = stream;
    this.library = library;
    TowerShape shape = vision.shape();
    patching = shape.patching();
    weights = vision.weights();
    products = model.products();
    long bytes = new TowerWorkspace(0, shape, limits).bytes;
    at = new TowerWorkspace(resources.allocate(bytes, "the tower's activations"), shape, limits);
    between = new TowerKernels(stream, vision.kernels(), model.kernels(), shape, at);
    description = resources.allocatePinned(PassWriter.mostBytes(patching, limits.towerTokens()));
    writer = new PassWriter(patching, description, at.description);
    copied = new Event(resources);
  }

  Patching patching() {
    return patching;
  }

  Features features() {
    return at.features;
  }

  /** See {@link io.millrace.engine.backend.Runner#encode}. */
  void launch(List<Picture> pictures, int[] rows) {
    copied.await();
    Written pass = writer.write(pictures, rows);
    stream.copy(at.description, description.address(), pass.bytes());
    copied.mark(stream);
    int patches = pass.patchCount();
    between.cut(pass, weights.positions());
    long bias = multiply(patches, at.update, at.narrow, weights.embedding());
    for (int depth = 0; depth < weights.layers().size(); depth++) {
      Layer layer = weights.layers().get(depth);
      between.normalize(patches, bias, layer.attentionNorm());
      merge(pass, depth);
      bias = multiply(patches, at.wide, at.normed, layer.qkv());
      between.attend(pass, bias, layer.turns(), layer.windowed(), layer.scale());
      bias = multiply(patches, at.update, at.narrow, layer.out());
      between.normalize(patches, bias, layer.feedForwardNorm());
      bias = multiply(patches, at.update, expand(patches, at.normed, layer.hidden()), layer.down());
    }
    between.normalize(patches, bias, weights.finalNorm());
    merge(pass, weights.layers().size());
  }

  /** Encodes black pictures of one token each. */
  void warmUp(int tokens) {
    Picture black = black(patching.tokenPixels(), patching.tokenPixels());
    launch(Collections.nCopies(tokens, black), IntStream.range(0, tokens).toArray());
  }

  static Picture black(int width, int height) {
    var plain = new Picture.Normalization(new float[Picture.CHANNELS], new float[] {1, 1, 1});
    return new Picture(width, height, List.of(new byte[width * height * Picture.CHANNELS]), plain);
  }

  /** Writes the outputs that branch off at this depth. Leaves the residual and its norm alone. */
  private void merge(Written pass, int depth) {
    int tokens = pass.patchCount() / patching.patchesPerToken();
    for (int output = 0; output < weights.mergers().size(); output++) {
      Merger merger = weights.mergers().get(output);
      if (merger.depth() != depth) {
        continue;
      }
      long in = at.normed;
      if (merger.norm() != null) {
        between.normalizeTokens(tokens, merger.norm());
        in = at.narrow;
      }
      if (merger.hidden() != null) {
        in = expand(tokens, in, merger.hidden());
      }
      between.keep(pass, tokens, multiply(tokens, at.update, in, merger.out()), output);
    }
  }

  /** Returns where the activation's output is. */
  private long expand(int rows, long in, Hidden hidden) {
    multiply(rows, at.wide, in, hidden.up());
    between.activate(rows, hidden);
    return at.narrow;
  }

  /** Returns the bias, which is left to the next kernel. */
  private long multiply(int rows, long out, long in, Linear linear) {
    products.multiply(
        stream, new Operands(out, in, rows, library, 0, false), linear.matrix(), null);
    return linear.bias();
  }
}
