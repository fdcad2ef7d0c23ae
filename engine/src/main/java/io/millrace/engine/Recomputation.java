package io.millrace.engine;

/** Why KV that had been computed once is computed again. */
public enum Recomputation {
  RESTORE,
  PREEMPTION,
  EXPIRED_LEASE,
  FAILED_TRANSFER
}
