package io.millrace.cli.plan;

import static io.millrace.cli.plan.Shard.MOST_SEQUENCES;
import static io.millrace.cli.plan.Shard.STEP_TOKENS;

import io.millrace.cli.cost.Card;
import io.millrace.cli.cost.Ceilings;
import io.millrace.cli.cost.ModelCost;
import io.millrace.job.JobOptions;

/**
 * What one worker holds, and how many seconds its steps take: the floor, over a few efficiencies.
 */
record Worker(Shard shard, Card card) {
  // Fitted to the 8B figures of docs/performance.md.
  private static final double MEMORY_EFFICIENCY = 0.97;
  private static final double ATTENTION_EFFICIENCY = 0.7;
  private static final double LAYER_SECONDS = 6e-6;

  // Fitted to its figures for experts and for scales for blocks.
  private static final double GROUPED_EFFICIENCY = 0.7;
  private static final double ROUTED_LAYER_SECONDS = 25e-6;
  private static final double LATENT_LAYER_SECONDS = 70e-6;

  // Assumed, since several GPUs have not been measured.
  private static final double NVLINK_BYTES_PER_SECOND = 300e9;
  private static final double COLLECTIVE_SECONDS = 20e-6;
  private static final double FABRIC_BYTES_PER_SECOND = 40e9;
  private static final double EXCHANGE_SECONDS = 200e-6;

  int gpus() {
    return shard.ranks();
  }

  /** Workers that share experts come only in whole sets, of this many GPUs. */
  int setGpus() {
    return shard.ranks() * shard.sharers();
  }

  /** The size of the KV pool, as the job works it out for a model with no tower or sharers. */
  long kvTokens() {
    double share = JobOptions.MEMORY_SHARE.defaultValue();
    double pool = (card.freeBytes() - shard.storedBytes()) * share - shard.workspaceBytes();
    return (long) Math.max(0, pool / shard.cost().kvBytes());
  }

  /** The longest context to promise. A job fails if its pool is smaller, so this leaves a tenth. */
  long contextTokens() {
    return kvTokens() * 9 / 10;
  }

  /** How many of these requests it can run to their ends at once. */
  int sequences(Demand demand) {
    return (int) Math.min(MOST_SEQUENCES, kvTokens() / demand.tokens());
  }

  /** One step that gives each of {@code rows} sequences a token. */
  double decodeStep(double rows, double context) {
    ModelCost cost = shard.cost();
    double pairs = rows * context;
    return step(rows, rows)
        + seconds(pairs * cost.kvBytes(), pairs * shard.pairFlops() / ATTENTION_EFFICIENCY);
  }

  /** A prompt on an idle worker. */
  double prompt(int tokens) {
    int chunks = Math.ceilDiv(tokens, STEP_TOKENS);
    return chunks * step((double) tokens / chunks, 1) + promptAttention(tokens);
  }

  /** What each of {@code count} prompts adds to steps that {@code rows} sequences take anyway. */
  double promptBeside(int tokens, double count, double rows) {
    double chunks = Math.ceil(count * tokens / STEP_TOKENS);
    double added = step(rows + count * tokens / chunks, rows) - step(rows, rows);
    return chunks * added / count + promptAttention(tokens);
  }

  /** A prompt's share of steps that are full of prompts. */
  double promptUnderLoad(int tokens) {
    double share = (double) tokens / STEP_TOKENS;
    return share * step(STEP_TOKENS, Math.max(1, 1 / share)) + promptAttention(tokens);
  }

  /** Only a prompt's last chunk is waited for: the others move while the next is computed. */
  double transfer(int tokens) {
    return Math.min(tokens, STEP_TOKENS) * shard.cost().kvBytes() / FABRIC_BYTES_PER_SECOND;
  }

  private double promptAttention(int tokens) {
    double pairs = tokens * (tokens + 1.0) / 2;
    return seconds(0, pairs * shard.pairFlops() / ATTENTION_EFFICIENCY);
  }

  /** All but attention. */
  private double step(double rows, double sampled) {
    ModelCost cost = shard.cost();
    double rowFlops = shard.libraryFlops() + shard.groupedFlops() / GROUPED_EFFICIENCY;
    return seconds(cost.stepBytes(rows), rows * rowFlops + sampled * cost.sampleFlops())
        + seconds(rows * shard.activationBytes(), 0)
        + shard.layers() * LAYER_SECONDS
        + shard.routedLayers() * ROUTED_LAYER_SECONDS
        + shard.latentLayers() * LATENT_LAYER_SECONDS
        + shard.collectives().count() * COLLECTIVE_SECONDS
        + rows * shard.collectives().rowBytes() / NVLINK_BYTES_PER_SECOND
        + shard.calls(rows) * EXCHANGE_SECONDS
        + rows * shard.exchanges().rowBytes() / FABRIC_BYTES_PER_SECOND;
  }

  /** Reads and arithmetic overlap well only where one of them takes much longer. */
  private double seconds(double bytes, double flops) {
    Ceilings ceilings = card.ceilings();
    return Math.hypot(ceilings.seconds(bytes, 0) / MEMORY_EFFICIENCY, ceilings.seconds(0, flops));
  }
}
