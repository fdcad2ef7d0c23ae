package io.millrace.text.jinja;

import java.math.BigInteger;
import java.util.Map;

/** What may follow {@code is}. */
final class Tests {
  private Tests() {}

  static boolean apply(String name, Object value, Arguments arguments) {
    return switch (name) {
      case "==", "!=", "<", "<=", ">", ">=", "in" ->
          Comparisons.holds(value, name, arguments.only());
      case "eq", "equalto" -> apply("==", value, arguments);
      case "ne" -> apply("!=", value, arguments);
      case "lt", "lessthan" -> apply("<", value, arguments);
      case "le" -> apply("<=", value, arguments);
      case "gt", "greaterthan" -> apply(">", value, arguments);
      case "ge" -> apply(">=", value, arguments);
      case "divisibleby" -> hasRemainder(value, arguments.only(), 0);
      case "sameas" -> isSame(value, arguments.only());
      default -> {
        boolean result = is(name, value);
        arguments.bind();
        yield result;
      }
    };
  }

  private static boolean is(String name, Object value) {
    return switch (name) {
      case "defined" -> !(value instanceof Undefined);
      case "undefined" -> value instanceof Undefined;
      case "none" -> value instanceof None;
      case "true" -> value.equals(true);
      case "false" -> value.equals(false);
      case "boolean" -> value instanceof Boolean;
      case "integer" -> value instanceof Long || value instanceof BigInteger;
      case "float" -> value instanceof Double;
      case "number" -> Values.isNumber(value);
      case "string" -> Markup.unwrap(value) instanceof String;
      case "mapping" -> value instanceof Map<?, ?>;
      case "sequence" ->
          Slices.isIndexed(Markup.unwrap(value))
              || value instanceof Map<?, ?>
              || value instanceof Undefined;
      case "iterable" ->
          is("sequence", value)
              || value instanceof Series
              || value instanceof Generator
              || value instanceof Loop;
      case "callable" ->
          value instanceof Function || value instanceof Undefined || value instanceof Loop;
      case "even" -> hasRemainder(value, 2L, 0);
      case "odd" -> hasRemainder(value, 2L, 1);
      default -> throw TemplateException.unsupported("the test '" + name + "'");
    };
  }

  private static boolean hasRemainder(Object value, Object divisor, long remainder) {
    return Arithmetic.apply(value, "%", divisor).equals(remainder);
  }

  private static boolean isSame(Object value, Object other) {
    if (other instanceof Boolean || other instanceof None) {
      return other.equals(value);
    }
    throw TemplateException.unsupported("the test 'sameas' with a " + Values.typeName(other));
  }
}
