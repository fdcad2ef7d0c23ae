package io.millrace.gpu;

/** Lays aligned regions end to end, so that one allocation holds them all. */
final class Block {
  private static final int ALIGNMENT = 1024;

  private long bytes;

  /** The offset of a new region. */
  long reserve(long size) {
    long offset = bytes;
    bytes += Math.ceilDiv(size, ALIGNMENT) * ALIGNMENT;
    return offset;
  }

  long bytes() {
    return bytes;
  }
}
