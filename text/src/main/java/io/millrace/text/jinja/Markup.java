package io.millrace.text.jinja;

import java.util.List;

/** What the {@code safe} filter gives. Jinja escapes any plain string that is added to it. */
record Markup(String text) {
  static Markup escape(Object value) {
    if (value instanceof Markup markup) {
      return markup;
    }
    String text = Printer.str(value);
    for (String pair : List.of("&&amp;", "<&lt;", ">&gt;", "'&#39;", "\"&#34;")) {
      text = Strings.replace(text, pair.substring(0, 1), pair.substring(1), -1);
    }
    return new Markup(text);
  }

  /** A marked string as a plain one, and any other value as it is. */
  static Object unwrap(Object value) {
    return value instanceof Markup markup ? markup.text : value;
  }
}
