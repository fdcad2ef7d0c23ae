package io.millrace.cpu;

import static io.millrace.cpu.Memory.FLOAT;

import java.util.ArrayList;
import java.util.List;

/**
 * The linear ops that share one input, as one loop over panels of their weights. Tokens go through
 * {@link Tile} while they fill most of one. The rest, such as a single stream, go one by one
 * through {@link Matrix#dots}, which memory bounds.
 */
final class Products {
  /** A multiple of the rows of both kernels, and of the floats in a cache line. */
  private static final int PANEL_ROWS = 48;

  /** A tile with fewer tokens is slower than taking them one by one. */
  private static final int LEAST_TILE_TOKENS = Tile.TOKENS * 5 / 8;

  private static final long SUMS_BYTES = Tile.ROWS * Tile.COLUMN_BYTES;

  /** {@code bias} is the address of a float for each output, or 0. */
  record Product(Matrix weight, long bias, Rows out) {}

  private record Panel(Product product, int first, int rows) {}

  private final Rows in;
  private final Rows arranged;
  private final Matrix arrangement;
  private final List<Panel> panels = new ArrayList<>();
  private final Workspace workspace;
  private final Crew crew;

  /** The weights all have one precision. */
  Products(Rows in, List<Product> products, Workspace workspace, Crew crew) {
    this.in = in;
    this.workspace = workspace;
    this.crew = crew;
    arranged = new Rows(workspace.arranged(), in.width());
    arrangement = products.getFirst().weight();
    for (Product product : products) {
      int rows = product.weight().rows;
      for (int first = 0; first < rows; first += PANEL_ROWS) {
        panels.add(new Panel(product, first, Math.min(PANEL_ROWS, rows - first)));
      }
    }
  }

  static long scratchBytes(int columns) {
    return SUMS_BYTES + PANEL_ROWS * FLOAT * columns;
  }

  static long arrangedBytes(int tokens, int columns) {
    return Memory.roundUp(tokens, Tile.TOKENS) * FLOAT * columns;
  }

  void run(int tokens) {
    if (tokens == 0) {
      return;
    }
    int tiles = (tokens + Tile.TOKENS - LEAST_TILE_TOKENS) / Tile.TOKENS;
    int tiled = Math.min(tokens, tiles * Tile.TOKENS);
    crew.run(tiles, (tile, _) -> arrangeTile(tile * Tile.TOKENS, tiled));
    for (int token = tiled; token < tokens; token++) {
      arrangeToken(token);
    }
    // Where panels are too few to keep every thread busy, the tiles are divided too.
    int parts = Math.max(1, Math.min(tiles, 4 * crew.threads() / panels.size()));
    crew.run(
        panels.size() * parts,
        (task, thread) -> {
          Panel panel = panels.get(task / parts);
          int part = task % parts;
          long scratch = workspace.scratch(thread);
          int end = Math.min(tiled, tiles * (part + 1) / parts * Tile.TOKENS);
          multiplyTiles(panel, tiles * part / parts * Tile.TOKENS, end, scratch);
          for (int token = tiled + part; token < tokens; token += parts) {
            multiplyToken(panel, token, scratch);
          }
        });
  }

  /** Lanes past the last token repeat it, since stale numbers might be slow subnormal ones. */
  private void arrangeTile(int first, int tokens) {
    long stride = in.width() * FLOAT;
    int last = Math.min(Tile.TOKENS, tokens - first) - 1;
    for (int column = 0; column < in.width(); column++) {
      long from = in.row(first) + column * FLOAT;
      long to = arranged.row(first) + arrangement.slot(column) * Tile.COLUMN_BYTES;
      for (int lane = 0; lane < Tile.TOKENS; lane++) {
        Memory.set(to + lane * FLOAT, Memory.get(from + Math.min(lane, last) * stride));
      }
    }
  }

  private void arrangeToken(int token) {
    long from = in.row(token);
    long to = arranged.row(token);
    for (int column = 0; column < in.width(); column++) {
      Memory.set(to + arrangement.slot(column) * FLOAT, Memory.get(from + column * FLOAT));
    }
  }

  private void multiplyTiles(Panel panel, int firstToken, int endToken, long sums) {
    if (firstToken == endToken) {
      return;
    }
    Product product = panel.product();
    long floats = product.weight().floats(panel.first(), panel.rows(), sums + SUMS_BYTES);
    int columns = in.width();
    for (int token = firstToken; token < endToken; token += Tile.TOKENS) {
      int tokens = Math.min(Tile.TOKENS, endToken - token);
      for (int row = 0; row < panel.rows(); row += Tile.ROWS) {
        int rows = Math.min(Tile.ROWS, panel.rows() - row);
        Tile.multiply(floats + row * FLOAT * columns, rows, columns, arranged.row(token), sums);
        for (int i = 0; i < rows; i++) {
          scatter(sums + i * Tile.COLUMN_BYTES, product, panel.first() + row + i, token, tokens);
        }
      }
    }
  }

  private static void scatter(long sums, Product product, int output, int token, int tokens) {
    float bias = bias(product, output);
    long to = product.out().row(token) + output * FLOAT;
    long stride = product.out().width() * FLOAT;
    for (int lane = 0; lane < tokens; lane++) {
      Memory.set(to + lane * stride, Memory.get(sums + lane * FLOAT) + bias);
    }
  }

  /** Rows multiplied at once lie a quarter of a panel apart: four long streams prefetch well. */
  private void multiplyToken(Panel panel, int token, long sums) {
    Matrix weight = panel.product().weight();
    long x = arranged.row(token);
    int quarter = panel.rows() / Matrix.DOTS;
    long stride = weight.address(quarter) - weight.address(0);
    for (int row = panel.first(); row < panel.first() + quarter; row++) {
      weight.dots(weight.address(row), stride, x, sums);
      for (int i = 0; i < Matrix.DOTS; i++) {
        finish(panel.product(), row + i * quarter, token, Memory.get(sums + i * FLOAT));
      }
    }
    for (int row = Matrix.DOTS * quarter; row < panel.rows(); row++) {
      weight.dots(weight.address(panel.first() + row), 0, x, sums);
      finish(panel.product(), panel.first() + row, token, Memory.get(sums));
    }
  }

  private void finish(Product product, int output, int token, float sum) {
    float rest = product.weight().remainder(output, arranged.row(token)) + bias(product, output);
    Memory.set(product.out().row(token) + output * FLOAT, sum + rest);
  }

  private static float bias(Product product, int output) {
    return product.bias() == 0 ? 0 : Memory.get(product.bias() + output * FLOAT);
  }
}
