package io.millrace.cli;

/** A failure that the user can act on. The command line prints its message, and no stack trace. */
public final class CommandException extends RuntimeException {
  public CommandException(String message) {
    super(message);
  }
}
