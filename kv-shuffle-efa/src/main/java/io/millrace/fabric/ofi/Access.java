package io.millrace.fabric.ofi;

/** What registered memory may be used for. */
public enum Access {
  /** Sends and receives. */
  MESSAGES(Abi.FI_SEND | Abi.FI_RECV),
  /** Peers read from it, and our own reads land in it. Nobody else may write to it. */
  READS(Abi.FI_READ | Abi.FI_REMOTE_READ);

  final long flags;

  Access(long flags) {
    this.flags = flags;
  }
}
