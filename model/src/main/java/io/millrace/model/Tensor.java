package io.millrace.model;

import java.lang.foreign.MemorySegment;

/** The numbers of a {@link Weight}, row by row with no gaps, in host memory. May be unaligned. */
public record Tensor(Precision precision, MemorySegment data) {
  /** A read-only view of numbers on the heap. */
  public static Tensor of(float... numbers) {
    return new Tensor(Precision.F32, MemorySegment.ofArray(numbers).asReadOnly());
  }
}
