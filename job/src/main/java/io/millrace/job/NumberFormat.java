package io.millrace.job;

/** How weights or KV are held on the device. */
public enum NumberFormat {
  /** As the checkpoint and the back end have them. */
  AUTO,
  FP8
}
