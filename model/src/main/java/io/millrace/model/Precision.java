package io.millrace.model;

/** How numbers are stored, little-endian. The names are those of safetensors. */
public enum Precision {
  F32(4),
  F16(2),
  BF16(2),
  F8_E4M3(1);

  private final int bytes;

  Precision(int bytes) {
    this.bytes = bytes;
  }

  public int bytes() {
    return bytes;
  }
}
