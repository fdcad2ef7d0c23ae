package io.millrace.text.jinja;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.Predicate;

/** The variable {@code loop}. It looks ahead only when asked: the body may affect the filter. */
final class Loop {
  private final Iterator<?> source;
  private final Predicate<Object> filter;
  private final List<Object> items = new ArrayList<>();
  private int index = -1;

  Loop(Iterator<?> source, Predicate<Object> filter) {
    this.source = source;
    this.filter = filter;
  }

  boolean advance() {
    return has(++index);
  }

  Object item() {
    return items.get(index);
  }

  Object get(String name) {
    return switch (name) {
      case "index" -> index + 1L;
      case "index0" -> (long) index;
      case "revindex" -> length() - index;
      case "revindex0" -> length() - index - 1;
      case "length" -> length();
      case "first" -> index == 0;
      case "last" -> !has(index + 1);
      case "previtem" -> index > 0 ? items.get(index - 1) : new Undefined(name);
      case "nextitem" -> has(index + 1) ? items.get(index + 1) : new Undefined(name);
      case "cycle", "changed", "depth", "depth0" ->
          throw TemplateException.unsupported("loop." + name);
      default -> new Undefined(name);
    };
  }

  private long length() {
    has(Integer.MAX_VALUE);
    return items.size();
  }

  private boolean has(int position) {
    while (items.size() <= position && source.hasNext()) {
      Object item = source.next();
      if (filter.test(item)) {
        items.add(item);
      }
    }
    return position < items.size();
  }
}
