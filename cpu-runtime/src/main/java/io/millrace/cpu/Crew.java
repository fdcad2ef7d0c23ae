package io.millrace.cpu;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Threads that help any number of callers through their loops. A caller works on its own loop and
 * waits only for tasks that have begun, never for a helper to arrive. So on busy cores a loop
 * degrades to the caller's own speed.
 */
final class Crew implements AutoCloseable {
  /** Long enough to bridge the gap between two ops of a step, and no more. */
  private static final long SPIN_NANOS = 50_000;

  interface Task {
    /** {@code thread} is 0 for the caller, and differs between tasks that run at once. */
    void run(int index, int thread);
  }

  private final Queue<Loop> loops = new ConcurrentLinkedQueue<>();
  private final List<Helper> helpers = new ArrayList<>();
  private volatile boolean closed;

  /** {@code threads} counts the caller. */
  Crew(int threads) {
    for (int number = 1; number < threads; number++) {
      helpers.add(new Helper(number));
    }
    helpers.forEach(helper -> helper.thread.start());
  }

  int threads() {
    return helpers.size() + 1;
  }

  /** Runs every index below {@code count}, and returns once none is running. */
  void run(int count, Task task) {
    Loop loop = new Loop(count, task);
    int wanted = Math.min(count - 1, helpers.size());
    if (wanted > 0) {
      loops.add(loop);
      for (int i = 0; i < wanted; i++) {
        helpers.get(i).wake();
      }
    }
    loop.work(0);
    loops.remove(loop);
    loop.await();
  }

  @Override
  public void close() {
    closed = true;
    helpers.forEach(Helper::wake);
  }

  private static final class Loop {
    private final Thread caller = Thread.currentThread();
    private final AtomicInteger next = new AtomicInteger();
    private final AtomicInteger unfinished;
    private final int count;
    private final Task task;
    private volatile @Nullable Throwable failure;

    Loop(int count, Task task) {
      this.count = count;
      this.task = task;
      unfinished = new AtomicInteger(count);
    }

    void work(int thread) {
      int done = 0;
      for (int index = next.getAndIncrement(); index < count; index = next.getAndIncrement()) {
        try {
          task.run(index, thread);
        } catch (RuntimeException | Error e) {
          failure = e;
        }
        done++;
      }
      if (done > 0 && unfinished.addAndGet(-done) == 0 && thread != 0) {
        LockSupport.unpark(caller);
      }
    }

    /** Outlasts an interrupt, since the caller may free what the tasks are using. */
    void await() {
      long start = System.nanoTime();
      while (unfinished.get() > 0) {
        if (System.nanoTime() - start < SPIN_NANOS) {
          Thread.onSpinWait();
        } else {
          LockSupport.park(this);
        }
      }
      Throwable cause = failure;
      if (cause != null) {
        throw new IllegalStateException("A CPU kernel failed: " + cause, cause);
      }
    }
  }

  private final class Helper {
    private final Thread thread;
    private volatile boolean asleep;

    Helper(int number) {
      thread =
          Thread.ofPlatform().daemon().name("millrace-cpu-" + number).unstarted(() -> help(number));
      // It outlives the job whose task started it.
      thread.setContextClassLoader(Crew.class.getClassLoader());
    }

    void wake() {
      if (asleep) {
        asleep = false;
        LockSupport.unpark(thread);
      }
    }

    private void help(int number) {
      long idleSince = System.nanoTime();
      while (!closed) {
        Loop loop = loops.peek();
        if (loop != null) {
          loop.work(number);
          loops.remove(loop);
          idleSince = System.nanoTime();
        } else if (System.nanoTime() - idleSince < SPIN_NANOS) {
          Thread.onSpinWait();
        } else {
          sleep();
          idleSince = System.nanoTime();
        }
      }
    }

    private void sleep() {
      asleep = true;
      if (loops.isEmpty() && !closed) {
        LockSupport.park(this);
      }
      asleep = false;
    }
  }
}
