package io.millrace.cpu;

import static io.millrace.cpu.Memory.ALL;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.bounded;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

/**
 * A few outputs of a linear op: what one task computes. Inputs come arranged by {@link Products}.
 *
 * @param bias the address of a float for each output of the op, or 0
 */
record Panel(Matrix weight, long bias, Rows out, int first, int rows) {
  /** The most rows. Half of it is a multiple of both kernels' rows, and of a cache line. */
  static final int ROWS = 96;

  private static final int GROUPS = ROWS / Tile.ROWS;
  private static final long SUMS_BYTES = ROWS * Tile.TOKENS_BYTES;
  private static final long CHUNK_BYTES = Tile.ROWS * Tile.ROW_BYTES;

  static long scratchBytes(int columns) {
    return SUMS_BYTES + GROUPS * groupBytes(columns);
  }

  /** The first tile widens each group of rows as it reaches it, and later tiles reuse that. */
  void multiplyTiles(Rows inputs, int firstToken, int endToken, long scratch) {
    // For a lone tile every group takes the same place, which stays in the nearest cache.
    long groupStride = endToken - firstToken > Tile.TOKENS ? groupBytes(weight.columns) : 0;
    for (int token = firstToken; token < endToken; token += Tile.TOKENS) {
      Memory.clear(scratch, SUMS_BYTES);
      for (int group = 0; group * Tile.ROWS < rows; group++) {
        long floats = scratch + SUMS_BYTES + group * groupStride;
        int row = first + group * Tile.ROWS;
        if (token == firstToken) {
          widen(row, floats);
        }
        boolean another = token == firstToken && row + 2 * Tile.ROWS <= weight.rows;
        long ahead = another ? weight.address(row + Tile.ROWS) : inputs.row(token);
        multiplyGroup(
            floats, inputs.row(token), scratch + group * Tile.TOKENS_BYTES * Tile.ROWS, ahead);
      }
      for (int lane = 0; lane < Math.min(Tile.TOKENS, endToken - token); lane++) {
        gather(scratch + lane * FLOAT, output(token + lane));
        addBias(token + lane);
      }
    }
  }

  /** A pair of rows meets every token before the next pair, so memory is read at an even pace. */
  void multiplyGrids(Rows inputs, int firstToken, int endToken, long scratch) {
    int half = Math.ceilDiv(rows, 2);
    for (int row = first; row < first + half; row++) {
      int other = Math.min(row + half, first + rows - 1);
      for (int token = firstToken; token < endToken; token += Grid.TOKENS) {
        Grid.multiply(
            weight.address(row), weight.address(other), weight.columns, inputs.row(token), scratch);
        for (int i = 0; i < Math.min(Grid.TOKENS, endToken - token); i++) {
          Memory.set(out.row(token + i) + row * FLOAT, Memory.get(scratch + 2 * FLOAT * i));
          Memory.set(
              out.row(token + i) + other * FLOAT, Memory.get(scratch + 2 * FLOAT * i + FLOAT));
        }
      }
    }
    for (int token = firstToken; token < endToken; token++) {
      addBias(token);
    }
  }

  /** Rows multiplied at once lie a quarter of the panel apart: four long streams prefetch well. */
  void multiplyToken(Rows inputs, int token, long scratch) {
    long x = inputs.row(token);
    int quarter = rows / Matrix.DOTS;
    long stride = weight.address(quarter) - weight.address(0);
    for (int row = 0; row < quarter; row++) {
      weight.dots(weight.address(first + row), stride, x, scratch);
      for (int i = 0; i < Matrix.DOTS; i++) {
        finish(row + i * quarter, x, scratch + i * FLOAT, output(token));
      }
    }
    for (int row = Matrix.DOTS * quarter; row < rows; row++) {
      weight.dots(weight.address(first + row), 0, x, scratch);
      finish(row, x, scratch, output(token));
    }
    addBias(token);
  }

  private static long groupBytes(int columns) {
    return Math.ceilDiv(columns, Tile.COLUMNS) * CHUNK_BYTES;
  }

  /** A group that reaches past the matrix repeats its last row. */
  private void widen(int row, long floats) {
    for (int i = 0; i < Tile.ROWS; i++) {
      for (int column = 0; column < weight.columns; column += Tile.COLUMNS) {
        weight.widen(
            Math.min(row + i, weight.rows - 1),
            column,
            Math.min(Tile.COLUMNS, weight.columns - column),
            floats + column / Tile.COLUMNS * CHUNK_BYTES + i * Tile.ROW_BYTES);
      }
    }
  }

  private void multiplyGroup(long floats, long inputs, long sums, long ahead) {
    for (int column = 0; column < weight.columns; column += Tile.COLUMNS) {
      Tile.multiply(
          floats + column / Tile.COLUMNS * CHUNK_BYTES,
          Math.min(Tile.COLUMNS, weight.columns - column),
          inputs + column * Tile.TOKENS_BYTES,
          sums,
          ahead + (long) column * Tile.ROWS * Short.BYTES);
    }
  }

  /** Collects one token's sum from each row. */
  private void gather(long sums, long to) {
    for (int row = 0; row < rows; row++) {
      ALL.set(
          JAVA_INT_UNALIGNED,
          bounded(to) + row * FLOAT,
          ALL.get(JAVA_INT_UNALIGNED, bounded(sums) + row * Tile.TOKENS_BYTES));
    }
  }

  private void finish(int row, long x, long sum, long to) {
    Memory.set(to + row * FLOAT, Memory.get(sum) + weight.remainder(first + row, x));
  }

  private void addBias(int token) {
    if (bias != 0) {
      Elementwise.add(output(token), bias + first * FLOAT, output(token), rows);
    }
  }

  private long output(int token) {
    return out.row(token) + first * FLOAT;
  }
}
