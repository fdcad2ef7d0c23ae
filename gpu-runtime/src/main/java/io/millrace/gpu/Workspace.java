package io.millrace.gpu;

import static io.millrace.gpu.Shape.BF16_BYTES;

import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Readout;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The addresses of a runner's buffers. Activations have 16 bits, or 8 and a scale for each row;
 * residuals and logits are float32. A product that rounds its own rows to FP8 puts them in {@link
 * #update}, {@link #wide} or {@link #absorbed}, whichever is free.
 */
final class Workspace {
  final long step;
  final long residual;
  final long normed;
  final long normedScales;

  /**
   * Queries, keys and values, then attention's output in FP8, then the output of the feed-forward
   * block's first product, and at last the raw logits of rows that are edited.
   */
  final long wide;

  /** The output of attention, and later of the activation. */
  final long narrow;

  final long narrowScales;

  /** What a block adds to the residual. */
  final long update;

  final long keptResidual;
  final long keptAttended;
  final long partials;
  final long arrivals;
  final long logits;
  final long floors;

  /** Eight bytes to a sample, which begin with the complement of its token. */
  final long choices;

  final long library;

  /** With latent attention, each head's query, and then the one for the latent that it becomes. */
  final long queries;

  final long absorbed;
  final @Nullable ExpertWorkspace experts;
  final long bytes;

  Workspace(long base, Shape shape, StepWriter writer, Limits limits) {
    StepLayout largest = writer.largest(limits);
    long rows = largest.rows();
    long samples = largest.samples();
    long splits = largest.splits();
    LatentShape latent = Objects.requireNonNullElse(shape.latent(), new LatentShape(0, 0, 0, 0));
    Block block = new Block();
    step = base + block.reserve(writer.mostBytes(limits));
    residual = base + block.reserve(rows * shape.hidden() * Float.BYTES);
    normed = base + block.reserve(rows * shape.hidden() * BF16_BYTES);
    long wideRowBytes =
        Math.max(
            (long) Math.max(shape.qkvWidth(), 2 * shape.inner()) * BF16_BYTES,
            HopperProducts.roundedBytes(shape.attendedWidth()));
    wide = base + block.reserve(Math.max(rows * wideRowBytes, samples * shape.logitsRowBytes()));
    int narrowWidth = Math.max(Math.max(shape.attendedWidth(), shape.inner()), latent.queryRank());
    narrow = base + block.reserve(rows * narrowWidth * BF16_BYTES);
    normedScales = base + block.reserve(rows * Float.BYTES);
    narrowScales = base + block.reserve(rows * Float.BYTES);
    update = base + block.reserve(rows * shape.hidden() * BF16_BYTES);
    keptResidual = base + block.reserve(samples * shape.hidden() * Float.BYTES);
    keptAttended = base + block.reserve(samples * shape.attendedWidth() * BF16_BYTES);
    int partialWidth = Math.max(shape.headWidth(), latent.rank()) + 4;
    partials = base + block.reserve(splits * shape.heads() * partialWidth * Float.BYTES);
    arrivals = base + block.reserve(splits * shape.kvHeads() * Integer.BYTES);
    logits = base + block.reserve(samples * shape.logitsRowBytes());
    floors = base + block.reserve(samples * Integer.BYTES);
    choices = base + block.reserve(samples * Readout.MOST_CHOICES * Long.BYTES);
    library = base + block.reserve(CublasLt.WORKSPACE_BYTES);
    queries = base + block.reserve(rows * shape.heads() * latent.queryWidth() * BF16_BYTES);
    long queryInput = shape.latent() == null ? 0 : Math.max(shape.hidden(), latent.queryRank());
    long absorbedRowBytes =
        Math.max(
            (long) shape.heads() * latent.width() * BF16_BYTES,
            HopperProducts.roundedBytes(queryInput));
    absorbed = base + block.reserve(rows * absorbedRowBytes);
    ExpertShape routed = shape.experts();
    experts =
        routed == null ? null : new ExpertWorkspace(base, block, shape.hidden(), routed, rows);
    bytes = block.bytes();
  }

  /** Starts as zeros, as {@link #arrivals} must. */
  static Workspace allocate(
      Resources resources, Stream stream, Shape shape, StepWriter writer, Limits limits) {
    long bytes = new Workspace(0, shape, writer, limits).bytes;
    long base = resources.allocate(bytes, "activations");
    stream.clear(base, bytes);
    return new Workspace(base, shape, writer, limits);
  }
}
