package io.millrace.cpu;

import com.sun.management.ThreadMXBean;
import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.Sampling;
import io.millrace.engine.backend.Slice;
import io.millrace.model.Graph;
import io.millrace.model.Op;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a model's first layer until the JIT has compiled the kernels. Before that they are a hundred
 * times slower and put every vector on the heap, so the end of allocation shows that they are
 * ready.
 */
final class WarmUp {
  private static final Logger LOG = LoggerFactory.getLogger(WarmUp.class);
  private static final Duration PATIENCE = Duration.ofSeconds(8);

  /** What a round allocates beside vectors is well under this. */
  private static final long WARM_BYTES = 48 * 1024;

  private static final int PROMPT = Tile.TOKENS + 1;
  private static final Limits LIMITS = new Limits(2 * PROMPT, 4, 64);
  private static final int[] PAGES = {0, 1, 2, 3};

  private WarmUp() {}

  /** Uses one thread, which leaves the other cores to the compiler. */
  static void run(Graph graph, CpuWeights weights, KvLayout layout) {
    ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    long start = System.nanoTime();
    try (Crew alone = new Crew(1);
        CpuRunner runner =
            new CpuRunner(firstLayer(graph), weights, layout, LIMITS, PAGES.length, alone)) {
      for (int round = 0; System.nanoTime() - start < PATIENCE.toNanos(); round++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        runner.submit(step(round, graph));
        runner.collect();
        long allocated = threads.getCurrentThreadAllocatedBytes() - before;
        if (allocated < WARM_BYTES) {
          LOG.debug("The kernels were ready after {} ms", (System.nanoTime() - start) / 1_000_000);
          return;
        }
      }
    }
    LOG.warn("The JIT is still compiling the CPU kernels, so the first requests may be slow");
  }

  /** Its last value stands in for the logits. */
  private static Graph firstLayer(Graph graph) {
    List<Op> ops =
        graph.ops().stream()
            .takeWhile(
                op ->
                    !(op instanceof Op.KeepSampledRows)
                        && !(op instanceof Op.Attention a && a.layer() > 0))
            .toList();
    int widest = ops.stream().mapToInt(op -> op.out().width()).max().orElseThrow();
    return new Graph(
        ops,
        graph.layers(),
        graph.heads(),
        graph.kvHeads(),
        graph.headWidth(),
        Math.max(graph.vocabulary(), widest),
        graph.maxPositions());
  }

  /** Lengths and settings vary, since a branch that the JIT never saw undoes its work later. */
  private static List<Slice> step(int round, Graph graph) {
    int[] prompt =
        IntStream.range(0, PROMPT - round % 3).map(i -> (i + round) % graph.vocabulary()).toArray();
    int room = Math.min(LIMITS.contextTokens(), graph.maxPositions());
    return List.of(
        new Slice(prompt, round % (room - PROMPT), PAGES, new Sampling(0.7f, 37, 0.9f, round)),
        new Slice(new int[] {prompt[0]}, round % room, PAGES, new Sampling(1, 0, 1, round)),
        new Slice(new int[] {prompt[1]}, room - 1, PAGES, Sampling.GREEDY));
  }
}
