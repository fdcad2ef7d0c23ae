package io.millrace.gpu;

import io.millrace.gpu.GroupedProducts.Tiling;

/** The addresses of the buffers of routed experts. A slot is one choice of one row. */
final class ExpertWorkspace {
  private static final int RUN_BYTES = 16;

  final long logits;

  /** For each slot, the number of its expert and that expert's factor. */
  final long choices;

  final long factors;
  final long sorted;
  final long runs;

  /** For each slot, the outputs of its expert's two products. */
  final long inner;

  final long outputs;

  /** Room for either product's rows in FP8. */
  final long spare;

  ExpertWorkspace(long base, Block block, int hidden, ExpertShape shape, long rows) {
    long slots = rows * shape.chosen();
    logits = base + block.reserve(rows * shape.routerWidth() * Float.BYTES);
    choices = base + block.reserve(slots * Integer.BYTES);
    factors = base + block.reserve(slots * Float.BYTES);
    sorted = base + block.reserve(slots * Integer.BYTES);
    runs = base + block.reserve((slots / Tiling.SMALL.rows + shape.count()) * RUN_BYTES);
    inner = base + block.reserve(slots * shape.inner() * Shape.BF16_BYTES);
    outputs = base + block.reserve(slots * hidden * Shape.BF16_BYTES);
    spare =
        base
            + block.reserve(
                HopperProducts.roundedBytes(Math.max(rows * hidden, slots * shape.inner())));
  }
}
