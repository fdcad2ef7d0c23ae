package io.millrace.engine.backend;

import java.util.List;

/** Runs steps, in order, over one KV pool. Opened, used and closed by one thread. */
public interface Runner extends AutoCloseable {
  KvMemory kv();

  /**
   * Starts a step, and may return before it ends. At most two steps are uncollected at a time, so
   * the host prepares one while the other runs.
   */
  void submit(List<Slice> step);

  /**
   * Waits for the oldest uncollected step. Its KV is then in memory, for any reader.
   *
   * @return the token of each slice that samples, in order
   */
  int[] collect();

  /** The raw logits behind one sample of the latest step. All steps must be collected. */
  float[] logits(int sample);

  @Override
  void close();
}
