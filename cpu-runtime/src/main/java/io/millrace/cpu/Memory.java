package io.millrace.cpu;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * Native memory by address. Going through one constant segment lets the JIT drop type and liveness
 * checks from the kernels. In return {@link Batch} checks each step before it runs.
 *
 * <p>A vector that crosses a call which is not inlined becomes a heap object, and the JIT promises
 * to inline only the Vector API's own methods. So no method here takes or returns a vector.
 */
final class Memory {
  static final MemorySegment ALL = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);
  static final ByteOrder ORDER = ByteOrder.LITTLE_ENDIAN;

  /** At most 16 lanes, the tokens of a KV page. */
  static final VectorSpecies<Float> FLOATS =
      FloatVector.SPECIES_PREFERRED.length() > 16
          ? FloatVector.SPECIES_512
          : FloatVector.SPECIES_PREFERRED;

  static final VectorSpecies<Integer> INTS = FLOATS.withLanes(int.class);
  static final int LANES = FLOATS.length();

  /** The bytes of a float, and of a vector. */
  static final long FLOAT = Float.BYTES;

  static final int VECTOR = LANES * Float.BYTES;

  /**
   * Whether there are only 16 vector registers, as on x86 before AVX-512. There the JIT schedules
   * loads so early that they push a kernel's sums out of registers, which halves its speed. Kernels
   * prevent that with fences, which on x86 bind only the compiler. A helper method for this would
   * not always be inlined.
   */
  static final boolean FEW_REGISTERS =
      LANES < 16 && System.getProperty("os.arch").matches("amd64|x86_64");

  private Memory() {}

  /** The same address, in a form from which the JIT proves that bounds checks cannot fail. */
  static long bounded(long address) {
    return address & (1L << 60) - 1;
  }

  static float get(long address) {
    return ALL.get(JAVA_FLOAT_UNALIGNED, bounded(address));
  }

  static void set(long address, float value) {
    ALL.set(JAVA_FLOAT_UNALIGNED, bounded(address), value);
  }

  static int getInt(long address) {
    return ALL.get(JAVA_INT_UNALIGNED, bounded(address));
  }

  static void setInt(long address, int value) {
    ALL.set(JAVA_INT_UNALIGNED, bounded(address), value);
  }

  static void copy(long from, long to, int floats) {
    MemorySegment.copy(ALL, from, ALL, to, floats * FLOAT);
  }

  static void clear(long address, long bytes) {
    ALL.asSlice(address, bytes).fill((byte) 0);
  }

  static int roundUp(int value, int multiple) {
    return Math.ceilDiv(value, multiple) * multiple;
  }
}
