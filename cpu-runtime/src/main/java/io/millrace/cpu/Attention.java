package io.millrace.cpu;

import static io.millrace.cpu.AttentionTile.QUERIES;
import static io.millrace.cpu.AttentionTile.SPAN;
import static io.millrace.cpu.KvPool.PAGE_TOKENS;
import static io.millrace.cpu.Memory.FLOAT;
import static io.millrace.cpu.Memory.LANES;

import io.millrace.engine.backend.Slice;
import io.millrace.model.Op;
import java.util.Arrays;

/**
 * Causal attention over paged KV. A task takes four queries that share a KV head, whether of one
 * token or of neighbours, so prompts and single tokens run the same code.
 */
final class Attention {
  private final Op.Attention op;
  private final KvPool pool;
  private final Workspace workspace;
  private final Rows queries;
  private final Rows out;
  private final int width;
  private final int group;
  private final long pageBytes;

  Attention(Op.Attention op, KvPool pool, Workspace workspace) {
    this.op = op;
    this.pool = pool;
    this.workspace = workspace;
    queries = workspace.rows(op.query());
    out = workspace.rows(op.out());
    width = pool.layout().headWidth();
    group = op.query().width() / op.key().width();
    pageBytes = pool.layout().pageBytes();
  }

  static long scratchBytes(int headWidth, int contextTokens) {
    return QUERIES
        * FLOAT
        * (Memory.roundUp(headWidth, SPAN) + Memory.roundUp(contextTokens, SPAN));
  }

  /** The step's own keys and values must be in the pages. */
  void run(Batch batch, Crew crew) {
    int heads = pool.layout().kvHeads();
    int[] firstTasks = new int[batch.slices().size() + 1];
    for (int i = 1; i < firstTasks.length; i++) {
      firstTasks[i] = firstTasks[i - 1] + heads * tiles(batch.slices().get(i - 1));
    }
    crew.run(
        firstTasks[firstTasks.length - 1],
        (task, thread) -> {
          int found = Arrays.binarySearch(firstTasks, task);
          int index = found >= 0 ? found : -found - 2;
          Slice slice = batch.slices().get(index);
          int within = task - firstTasks[index];
          attend(
              slice,
              batch.firstRow(index),
              within / tiles(slice),
              within % tiles(slice) * QUERIES,
              workspace.scratch(thread));
        });
  }

  private int tiles(Slice slice) {
    return Math.ceilDiv(slice.tokens().length * group, QUERIES);
  }

  /** A slice's queries of one KV head are numbered by token, then by head within the group. */
  private void attend(Slice slice, int firstRow, int head, int first, long scratch) {
    int count = Math.min(QUERIES, slice.tokens().length * group - first);
    int context = slice.position() + (first + count - 1) / group + 1;
    Rows mixed = new Rows(scratch, Memory.roundUp(width, SPAN));
    Rows scores = new Rows(mixed.row(QUERIES), Memory.roundUp(context, SPAN));

    for (int i = 0; i < QUERIES; i++) {
      long query = headOf(queries, firstRow, head, first + Math.min(i, count - 1));
      interleave(query, scratch + i * FLOAT);
    }
    score(scratch, slice.pages(), head, context, scores);
    float[] totals = new float[count];
    for (int i = 0; i < count; i++) {
      totals[i] = soften(scores.row(i), slice.position() + (first + i) / group + 1, context);
    }
    mix(scores, slice.pages(), head, context, mixed);
    for (int i = 0; i < count; i++) {
      Elementwise.scale(mixed.row(i), 1 / totals[i], headOf(out, firstRow, head, first + i), width);
    }
  }

  private long headOf(Rows rows, int firstRow, int head, int query) {
    return rows.row(firstRow + query / group) + (head * group + query % group) * FLOAT * width;
  }

  private void interleave(long query, long to) {
    for (int column = 0; column < width; column++) {
      Memory.set(to + column * FLOAT * QUERIES, Memory.get(query + column * FLOAT));
    }
  }

  private void score(long interleaved, int[] table, int head, int context, Rows scores) {
    long keys = pool.keys(op.layer(), head);
    for (int token = 0; token < context; token += SPAN) {
      // The second vector may lie past the last page. Its scores are not used then.
      int next = Math.min(token + LANES, (context - 1) & -LANES);
      AttentionTile.score(
          interleaved,
          width,
          keys + table[token / PAGE_TOKENS] * pageBytes + token % PAGE_TOKENS * FLOAT,
          keys + table[next / PAGE_TOKENS] * pageBytes + next % PAGE_TOKENS * FLOAT,
          scores.address() + token * FLOAT,
          scores.width() * FLOAT);
    }
  }

  /** Turns the first {@code visible} scores into weights, zeroes the rest, and returns the sum. */
  private float soften(long scores, int visible, int context) {
    int padded = Memory.roundUp(visible, LANES);
    fill(scores, visible, padded, Float.NEGATIVE_INFINITY);
    float total =
        Elementwise.exp(scores, Elementwise.max(scores, padded), op.scale(), scores, padded);
    fill(scores, visible, context, 0);
    return total;
  }

  private void mix(Rows weights, int[] table, int head, int context, Rows mixed) {
    long values = pool.values(op.layer(), head);
    // A last span that reaches past the head's width reads a neighbour or the pool's margin.
    for (int column = 0; column < width; column += SPAN) {
      AttentionTile.mix(
          weights,
          context,
          new AttentionTile.Values(values + column * FLOAT, width * FLOAT, table, pageBytes),
          new Rows(mixed.address() + column * FLOAT, mixed.width()));
    }
  }

  private static void fill(long row, int from, int to, float value) {
    for (int i = from; i < to; i++) {
      Memory.set(row + i * FLOAT, value);
    }
  }
}
