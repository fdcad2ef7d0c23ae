package io.millrace.job;

import java.util.Locale;

/** Where prefill runs in relation to decode. */
public enum Layout {
  /** Shared where both would land on the same GPU, and otherwise split. */
  AUTO,
  /** On workers of their own, with KV pages crossing the fabric. */
  SPLIT,
  /** On the same workers and the same pages. */
  SHARED;

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
