package io.millrace.model;

/** A model cannot be found, read or run. The message is one line for the user. */
public final class ModelException extends RuntimeException {
  public ModelException(String message) {
    super(message);
  }

  public ModelException(String message, Throwable cause) {
    super(message, cause);
  }
}
