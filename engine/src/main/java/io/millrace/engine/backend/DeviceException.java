package io.millrace.engine.backend;

/** A device is missing, too small or has failed. The message is one line for the user. */
public final class DeviceException extends RuntimeException {
  public DeviceException(String message) {
    super(message);
  }

  public DeviceException(String message, Throwable cause) {
    super(message, cause);
  }
}
