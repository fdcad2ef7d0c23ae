package io.millrace.text;

/** A request's own text or messages cannot be used. The message is for whoever sent them. */
public final class TextException extends RuntimeException {
  public TextException(String message) {
    super(message);
  }

  public TextException(String message, Throwable cause) {
    super(message, cause);
  }
}
