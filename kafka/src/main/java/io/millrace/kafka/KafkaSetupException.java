package io.millrace.kafka;

/** Kafka could not be started, reached or prepared. The message is one line for the user. */
public final class KafkaSetupException extends RuntimeException {
  KafkaSetupException(String message) {
    super(message);
  }

  KafkaSetupException(String message, Throwable cause) {
    super(message, cause);
  }

  /** Ends the line with the innermost cause, where Kafka says what really went wrong. */
  static KafkaSetupException because(String failure, Throwable cause) {
    Throwable root = cause;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    String reason = root.getMessage() == null ? root.toString() : root.getMessage();
    return new KafkaSetupException(failure + ": " + reason.replaceAll("\\s+", " "), cause);
  }
}
