package io.millrace.cpu;

import static io.millrace.cpu.Memory.FLOAT;

/** Rows of floats, end to end in native memory. */
record Rows(long address, int width) {
  long row(int index) {
    return address + (long) index * width * FLOAT;
  }
}
