package io.millrace.fabric.ofi;

import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Closes a tcp queue of libfabric 1.17 safely. That version frees a half-received read twice on
 * closing, which kills the process. So reads get a moment to end, and a queue whose reads do not is
 * left open. It is never polled again, so it writes nothing.
 */
final class RxmQueue extends ForwardingQueue {
  private static final Logger LOG = LoggerFactory.getLogger(RxmQueue.class);
  private static final long GRACE = Duration.ofMillis(100).toNanos();
  private static final long PAUSE = 50_000;

  private final Set<Long> reads = new HashSet<>();

  RxmQueue(Queue queue) {
    super(queue);
  }

  @Override
  public boolean read(Region into, long peer, Region.Remote from, long context) {
    boolean posted = super.read(into, peer, from, context);
    if (posted) {
      reads.add(context);
    }
    return posted;
  }

  @Override
  public boolean poll(Completions completions) {
    return super.poll(
        (context, bytes, error) -> {
          reads.remove(context);
          completions.completed(context, bytes, error);
        });
  }

  @Override
  public void close() {
    long start = System.nanoTime();
    while (!reads.isEmpty() && System.nanoTime() - start < GRACE) {
      if (!poll((_, _, _) -> {})) {
        LockSupport.parkNanos(PAUSE);
      }
    }
    if (reads.isEmpty()) {
      super.close();
    } else {
      LOG.warn(
          "Left a tcp connection open: libfabric 1.17 cannot close one that has reads pending");
    }
  }
}
