package io.millrace.job;

/** The job cannot start or has ended. The message is one line for the user. */
public final class JobException extends RuntimeException {
  public JobException(String message) {
    super(message);
  }

  public JobException(String message, Throwable cause) {
    super(message, cause);
  }
}
