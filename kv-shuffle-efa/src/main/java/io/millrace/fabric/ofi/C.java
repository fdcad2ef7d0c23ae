package io.millrace.fabric.ofi;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;
import java.util.function.LongConsumer;

/**
 * Calls C functions whose arguments are all integers or pointers.
 *
 * <p>On 64-bit Linux, x86 and Arm alike, each such argument takes one 64-bit place and the callee
 * ignores places it does not declare. So one handle serves every function.
 */
final class C {
  private static final int MAX_ARGUMENTS = 8;
  private static final Linker LINKER = Linker.nativeLinker();
  private static final MethodHandle CALL =
      LINKER.downcallHandle(
          FunctionDescriptor.of(
              JAVA_LONG,
              Collections.nCopies(MAX_ARGUMENTS, JAVA_LONG).toArray(MemoryLayout[]::new)));
  private static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  private C() {}

  static long libc(String function) {
    return LINKER.defaultLookup().findOrThrow(function).address();
  }

  /** Calls a function that returns a pointer or an {@code ssize_t}. */
  static long call(long function, long... arguments) {
    long[] a = Arrays.copyOf(arguments, MAX_ARGUMENTS);
    try {
      return (long)
          CALL.invokeExact(
              MemorySegment.ofAddress(function), a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new IllegalStateException("a downcall threw a checked exception", e);
    }
  }

  static int callInt(long function, long... arguments) {
    return (int) call(function, arguments);
  }

  /** Gives a call the address of a pointer to fill in, and returns that pointer. */
  static long result(LongConsumer call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_LONG);
      call.accept(out.address());
      return out.get(JAVA_LONG, 0);
    }
  }

  /** The pointer or 64-bit field at an offset in a struct. */
  static long field(long struct, long offset) {
    return MEMORY.get(JAVA_LONG, struct + offset);
  }

  /** The struct that a pointer leads to. */
  static MemorySegment at(long pointer) {
    return MEMORY.asSlice(pointer);
  }
}
