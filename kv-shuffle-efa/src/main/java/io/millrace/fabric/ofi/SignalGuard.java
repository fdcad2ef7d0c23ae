package io.millrace.fabric.ofi;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;

/**
 * Puts the JVM's signal handlers back after a call that may replace them. The JVM takes SIGSEGV in
 * normal running, and the handlers that libfabric and its dependencies install treat it as fatal.
 */
final class SignalGuard {
  private static final long SIGACTION = C.libc("sigaction");

  /** INT, ILL, ABRT, BUS, FPE, SEGV and TERM. */
  private static final int[] SIGNALS = {2, 4, 6, 7, 8, 11, 15};

  private SignalGuard() {}

  static synchronized <T> T around(Supplier<T> call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment saved = arena.allocate(SIGNALS.length * Abi.STRUCT_BYTES, Long.BYTES);
      for (int i = 0; i < SIGNALS.length; i++) {
        C.call(SIGACTION, SIGNALS[i], 0, saved.address() + i * Abi.STRUCT_BYTES);
      }
      try {
        return call.get();
      } finally {
        for (int i = 0; i < SIGNALS.length; i++) {
          C.call(SIGACTION, SIGNALS[i], saved.address() + i * Abi.STRUCT_BYTES, 0);
        }
      }
    }
  }
}
