package io.millrace.engine;

import io.millrace.engine.backend.DeviceException;
import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.Limits;
import io.millrace.engine.backend.LoadedModel;

/** Works out how many KV pages a worker takes. */
public final class PoolSize {
  private static final double GIB = 1L << 30;

  private PoolSize() {}

  /** Pages for {@code tokens}, which must fit in {@code share} of the device's spare memory. */
  public static int exactly(int tokens, LoadedModel model, Limits limits, double share) {
    KvLayout layout = model.kvLayout();
    int pages = layout.pagesFor(tokens);
    long available = available(model, limits, share);
    if (pages * layout.pageBytes() > available) {
      throw new DeviceException(
          ("Too little memory on %s: a KV cache of %d tokens needs %.1f GiB, but a worker has %.1f"
                  + " GiB beside the weights. Lower --kv-cache-tokens or --max-model-len.")
              .formatted(
                  model.deviceName(), tokens, pages * layout.pageBytes() / GIB, available / GIB));
    }
    return pages;
  }

  /** As many pages as fit, up to {@code tokens}, and at least enough for the longest context. */
  public static int upTo(long tokens, LoadedModel model, Limits limits, double share) {
    KvLayout layout = model.kvLayout();
    long fitting = available(model, limits, share) / layout.pageBytes();
    long wanted = Math.ceilDiv(tokens, layout.pageTokens());
    int least = exactly(limits.contextTokens(), model, limits, share);
    return Math.clamp(Math.min(fitting, wanted), least, Integer.MAX_VALUE);
  }

  private static long available(LoadedModel model, Limits limits, double share) {
    return Math.max(0, (long) (model.spareBytes() * share) - model.workspaceBytes(limits));
  }
}
