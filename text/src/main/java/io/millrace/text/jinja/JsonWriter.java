package io.millrace.text.jinja;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** transformers' {@code tojson}: Python's json.dumps, to the character, with no HTML escapes. */
final class JsonWriter {
  private final Output output = new Output();
  private final boolean asciiOnly;
  private final boolean sortKeys;
  private final @Nullable String indent;
  private final String itemSeparator;
  private final String keySeparator;
  private int depth;

  private JsonWriter(Arguments given) {
    asciiOnly = given.flag("ensure_ascii");
    sortKeys = given.flag("sort_keys");
    indent = given.orNone("indent") instanceof None ? null : Filters.padding(given.get("indent"));
    List<?> separators =
        given.orNone("separators") instanceof None
            ? List.of(indent == null ? ", " : ",", ": ")
            : Values.items(given.get("separators"));
    if (separators.size() != 2) {
      throw new TemplateException("found " + separators.size() + " separators but expected 2");
    }
    itemSeparator = Values.string(separators.get(0));
    keySeparator = Values.string(separators.get(1));
  }

  static String write(Object value, Arguments arguments) {
    JsonWriter writer =
        new JsonWriter(arguments.bind("ensure_ascii", "indent", "separators", "sort_keys"));
    writer.value(value);
    return writer.output.toString();
  }

  private void value(Object value) {
    switch (Markup.unwrap(value)) {
      case String text -> string(text);
      case List<?> list -> container("[", list, this::value, "]");
      case Series tuple when tuple.kind() == Series.Kind.TUPLE -> value(tuple.items());
      case Map<?, ?> dict -> container("{", entries(dict), this::entry, "}");
      default -> output.write(scalar(value));
    }
  }

  private static String scalar(Object value) {
    return switch (value) {
      case None _ -> "null";
      case Double number when Double.isFinite(number) -> Printer.real(number);
      case Number _, Boolean _ -> value.toString();
      default -> throw Values.mismatch(value, "a JSON value");
    };
  }

  private List<Map.Entry<?, ?>> entries(Map<?, ?> dict) {
    List<Map.Entry<?, ?>> entries = new ArrayList<>(dict.entrySet());
    if (sortKeys) {
      entries.sort((a, b) -> Comparisons.order(a.getKey(), b.getKey()));
    }
    return entries;
  }

  private void entry(Map.Entry<?, ?> entry) {
    string(entry.getKey() instanceof String name ? name : scalar(entry.getKey()));
    output.write(keySeparator);
    value(entry.getValue());
  }

  private <T> void container(String open, List<T> items, Consumer<T> writer, String close) {
    output.write(open);
    depth++;
    for (int i = 0; i < items.size(); i++) {
      output.write(i == 0 ? "" : itemSeparator);
      newLine();
      T item = items.get(i);
      Budget.nested(
          () -> {
            writer.accept(item);
            return item;
          });
    }
    depth--;
    if (!items.isEmpty()) {
      newLine();
    }
    output.write(close);
  }

  private void newLine() {
    if (indent != null) {
      output.write("\n");
      for (int i = 0; i < depth; i++) {
        output.write(indent);
      }
    }
  }

  private void string(String text) {
    output.write("\"");
    int written = 0;
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c == '"' || c == '\\' || (asciiOnly && c > '~')) {
        output.write(text.substring(written, i) + escape(c));
        written = i + 1;
      }
    }
    output.write(text.substring(written) + "\"");
  }

  private static String escape(char character) {
    int known = "\"\\\b\f\n\r\t".indexOf(character);
    return known >= 0
        ? "\\" + "\"\\bfnrt".charAt(known)
        : "\\u" + HexFormat.of().toHexDigits(character);
  }
}
