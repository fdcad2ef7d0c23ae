package io.millrace.cli;

import java.util.regex.Pattern;

/** Makes text from a model or a server safe to print: it cannot command the terminal. */
final class TerminalText {
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}&&[^\\n\\t]]");
  private static final int LINE_LENGTH = 400;

  private TerminalText() {}

  static String inert(String text) {
    return CONTROL.matcher(text).replaceAll("");
  }

  static String oneLine(String text) {
    String line = inert(text).replaceAll("\\s+", " ").strip();
    return line.length() <= LINE_LENGTH ? line : line.substring(0, LINE_LENGTH) + "...";
  }
}
