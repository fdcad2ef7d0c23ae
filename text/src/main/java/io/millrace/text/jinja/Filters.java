package io.millrace.text.jinja;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.regex.Pattern;

/** Jinja's filters on single values. {@link ListFilters} has those on collections. */
final class Filters {
  private static final Pattern DECIMAL = Pattern.compile("[-+]?\\d{1,18}(\\.\\d{0,18})?");
  private static final Pattern NOT_A_NUMBER = Pattern.compile("\\P{Nd}*");

  private Filters() {}

  static Object apply(String name, Object value, Arguments arguments) {
    Budget.spendOnObjects(1);
    return switch (name) {
      case "default", "d" -> orDefault(value, arguments.bind("default_value", "boolean"));
      case "tojson" -> JsonWriter.write(value, arguments);
      case "trim" -> onText(value, "strip", arguments);
      case "lower", "upper", "capitalize" -> onText(value, name, arguments);
      case "replace" -> replace(Printer.str(value), arguments.bind("old", "new", "count"));
      case "indent" -> indent(Values.string(value), arguments.bind("width", "first", "blank"));
      case "int" -> toInteger(value, arguments.bind("default").get("default", 0L));
      case "string", "safe", "escape", "e", "length", "count", "abs" -> {
        arguments.bind();
        yield withoutArguments(name, value);
      }
      default -> ListFilters.apply(name, value, arguments);
    };
  }

  private static Object withoutArguments(String name, Object value) {
    return switch (name) {
      case "string" -> value instanceof Markup ? value : Printer.str(value);
      case "safe" -> new Markup(Printer.str(value));
      case "escape", "e" -> Markup.escape(value);
      case "abs" ->
          Arithmetic.apply(Math.copySign(1, Values.real(value)) < 0 ? -1L : 1L, "*", value);
      default -> Values.length(value);
    };
  }

  private static Object orDefault(Object value, Arguments given) {
    boolean missing = given.flag("boolean") ? !Values.isTrue(value) : value instanceof Undefined;
    return missing ? given.get("default_value", "") : value;
  }

  private static Object onText(Object value, String method, Arguments arguments) {
    Object result = StringMethods.call(Values.string(Printer.str(value)), method, arguments);
    return value instanceof Markup ? new Markup(Printer.str(result)) : result;
  }

  private static String replace(String text, Arguments given) {
    long limit = given.orNone("count") instanceof None ? -1 : Values.integer(given.get("count"));
    return Strings.replace(
        text, Printer.str(given.get("old")), Printer.str(given.get("new")), limit);
  }

  /** An indent, given as itself or as a number of spaces. */
  static String padding(Object width) {
    return Values.string(width instanceof String ? width : Arithmetic.apply(" ", "*", width));
  }

  private static String indent(String text, Arguments given) {
    String padding = padding(given.get("width", 4L));
    List<String> lines = Strings.lines(text + "\n");
    Output output = new Output();
    for (int i = 0; i < lines.size(); i++) {
      boolean pads = i == 0 ? given.flag("first") : given.flag("blank") || !lines.get(i).isEmpty();
      output.write((i == 0 ? "" : "\n") + (pads ? padding : "") + lines.get(i));
    }
    return output.toString();
  }

  private static Object toInteger(Object value, Object fallback) {
    return switch (Markup.unwrap(value)) {
      case Undefined undefined -> throw undefined.error();
      case Long _, Boolean _ -> Values.integer(value);
      case BigInteger _ -> value;
      case Double number when Double.isFinite(number) ->
          Values.narrow(new BigDecimal(number).toBigInteger());
      case String text -> parseInteger(Strings.strip(Values.string(text), None.NONE), fallback);
      default -> fallback;
    };
  }

  private static Object parseInteger(String text, Object fallback) {
    if (DECIMAL.matcher(text).matches()) {
      return text.contains(".") ? (long) Double.parseDouble(text) : Long.parseLong(text);
    }
    if (NOT_A_NUMBER.matcher(text).matches()) {
      return fallback;
    }
    throw TemplateException.unsupported("the filter 'int' on digits that are not a plain number");
  }
}
