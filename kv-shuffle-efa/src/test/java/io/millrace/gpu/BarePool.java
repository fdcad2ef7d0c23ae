package io.millrace.gpu;

import io.millrace.engine.backend.KvLayout;
import io.millrace.engine.backend.KvMemory;
import java.util.Optional;

/** The CUDA back end's pool, with no model around it. It takes a share of the free memory. */
public final class BarePool implements AutoCloseable {
  private final Resources resources;
  private final KvPool pool;

  public BarePool(int gpu, KvLayout layout, double share) {
    // Asking also starts the driver.
    if (obstacle().isPresent()) {
      throw new IllegalStateException(obstacle().get());
    }
    resources = new Resources(Device.numbered(gpu));
    int pages = (int) (resources.device().freeBytes() * share / layout.pageBytes());
    pool = new KvPool(resources, layout, pages);
  }

  public static Optional<String> obstacle() {
    return new CudaBackend().obstacle();
  }

  public KvMemory.Cuda memory() {
    return pool;
  }

  public long freeBytes() {
    resources.device().bind();
    return resources.device().freeBytes();
  }

  @Override
  public void close() {
    pool.retire();
    resources.close();
  }
}
