package io.millrace.text.jinja;

import java.util.List;

/** Python's collections that are not lists, and differ from them in small ways. */
record Series(Kind kind, List<?> items) {
  enum Kind {
    TUPLE,
    RANGE,
    /** A dict's keys, values or items. It cannot be indexed. */
    VIEW
  }

  static Series tuple(List<?> items) {
    return new Series(Kind.TUPLE, items);
  }
}
