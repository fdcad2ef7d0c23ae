package io.millrace.text.jinja;

import java.util.Iterator;
import java.util.List;

/** What filters such as {@code map} give. It is always true, has no length, and is read once. */
record Generator(Iterator<?> rest) {
  static Generator of(List<?> items) {
    return new Generator(items.iterator());
  }
}
