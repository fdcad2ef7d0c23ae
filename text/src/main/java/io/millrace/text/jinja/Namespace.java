package io.millrace.text.jinja;

import java.util.HashMap;
import java.util.Map;

/** The only value that a template can change, and so its way to carry state out of a loop. */
final class Namespace {
  private final Map<String, Object> fields = new HashMap<>();

  Object get(String name) {
    Object value = fields.get(name);
    return value != null ? value : new Undefined(name);
  }

  void set(String name, Object value) {
    if (name.startsWith("_")) {
      throw new TemplateException("the namespace field '" + name + "' starts with an underscore");
    }
    fields.put(name, value);
  }
}
