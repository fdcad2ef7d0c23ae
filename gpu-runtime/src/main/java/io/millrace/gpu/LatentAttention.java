package io.millrace.gpu;

import io.millrace.gpu.DeviceWeights.LatentHeads;
import io.millrace.gpu.DeviceWeights.Norm;
import io.millrace.gpu.GroupedProducts.Rows;
import io.millrace.gpu.Products.Operands;
import java.util.Objects;

/**
 * Launches a layer's latent attention, from {@link Workspace#wide} to {@link Workspace#narrow}. No
 * key or value is ever expanded: their matrices are applied to the queries and to the result.
 */
final class LatentAttention {
  private static final String HOPPER_FILE = "hopper_latent";
  private static final int HOPPER_QUERIES = 64;
  private static final int HOPPER_SHARED_BYTES = 227 << 10;

  // Those of latent_attention.cu.
  private static final int BLOCK_QUERIES = 32;
  private static final int STAGED_TOKENS = 64;

  private final Stream stream;
  private final Products products;
  private final Shape shape;
  private final LatentShape sizes;
  private final Workspace at;
  private final long pool;
  private final int blockQueries;
  private final Kernel normQueries;
  private final Kernel store;
  private final Kernel prefill;
  private final Kernel decode;
  private final Kernel merge;

  LatentAttention(
      Stream stream,
      Kernels kernels,
      Products products,
      Shape shape,
      Workspace workspace,
      long pool) {
    this.stream = stream;
    this.products = products;
    this.shape = shape;
    this.pool = pool;
    sizes = Objects.requireNonNull(shape.latent());
    at = workspace;
    String file = file(sizes, kernels.hopper());
    boolean hopper = file.equals(HOPPER_FILE);
    blockQueries = hopper ? HOPPER_QUERIES : BLOCK_QUERIES;
    int sharedBytes =
        hopper
            ? HOPPER_SHARED_BYTES
            : STAGED_TOKENS * ((sizes.width() * shape.kvPrecision().bytes()) | 16);
    normQueries = kernels.find("store_latent", "norm_queries");
    store = kernels.find("store_latent", "store_latent");
    prefill = kernels.find(file, "prefill_latent", sharedBytes);
    decode = kernels.find(file, "decode_latent", sharedBytes);
    merge = kernels.find(file, "merge_latent");
  }

  /** Hopper has a kernel of its own for the sizes that published models have. */
  static String file(LatentShape sizes, boolean hopper) {
    return hopper && sizes.rank() == 512 && sizes.turned() == 64 ? HOPPER_FILE : "latent_attention";
  }

  /** The fewest blocks that take one split. */
  static int splitBlocks(Shape shape) {
    return Math.ceilDiv(shape.heads(), HOPPER_QUERIES);
  }

  void launch(StepLayout step, LatentHeads heads) {
    int rows = step.rows();
    Norm norm = heads.queryNorm();
    if (norm != null) {
      stream.launch(
          normQueries, rows, 1, at.narrow, at.wide, norm.scale(), Stream.bits(norm.epsilon()));
    }
    long in = norm == null ? at.normed : at.narrow;
    products.multiply(
        stream,
        new Operands(at.queries, in, rows, at.library, at.absorbed, true),
        heads.query(),
        heads.keys());
    Rows queries = new Rows(at.queries, sizes.queryWidth());
    Rows absorbed = new Rows(at.absorbed, sizes.width());
    Rows attended = new Rows(at.narrow, shape.headWidth());
    products.grouped().byHead(stream, absorbed, queries, rows, shape.heads(), heads.keys());
    long layer = pool + shape.layerOffset(heads.op().layer());
    float kvScale = shape.fp8Kv() ? heads.kvScale() : 1;
    store(rows, layer, heads, kvScale);
    attend(step, layer, Stream.bits(heads.op().scale() * kvScale), Stream.bits(kvScale));
    products.grouped().byHead(stream, attended, absorbed, rows, shape.heads(), heads.values());
  }

  private void store(int rows, long layer, LatentHeads heads, float kvScale) {
    stream.launch(
        store,
        rows,
        1,
        at.absorbed,
        at.queries,
        at.wide,
        at.step,
        layer,
        shape.pageBytes(),
        heads.latentNorm().scale(),
        Stream.bits(heads.latentNorm().epsilon()),
        heads.turns(),
        heads.op().interleaved() ? 1 : 0,
        Stream.bits(1 / kvScale));
  }

  private void attend(StepLayout step, long layer, long scale, long valueScale) {
    long pageBytes = shape.pageBytes();
    long tables = at.step + step.tablesOffset();
    if (step.tiles() > 0) {
      int blocks = step.tiles() * (StepWriter.TILE_QUERIES / blockQueries);
      long tiles = at.step + step.tilesOffset();
      stream.launch(
          prefill, blocks, 1, at.absorbed, layer, pageBytes, tables, scale, valueScale, tiles);
    }
    if (step.splits() > 0) {
      long splits = at.step + step.splitsOffset();
      stream.launch(
          decode,
          Math.ceilDiv(shape.heads(), blockQueries),
          step.splits(),
          at.absorbed,
          layer,
          pageBytes,
          tables,
          scale,
          valueScale,
          splits,
          at.partials);
      int blocks = Math.ceilDiv(shape.heads() * sizes.rank(), 8 * merge.threads());
      stream.launch(merge, blocks, step.splits(), at.absorbed, valueScale, splits, at.partials);
    }
  }
}
