package io.millrace.text.jinja;

import java.time.Clock;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.LongStream;

/** The functions that every template can call. */
final class Globals {
  /** As in Jinja's sandbox. */
  private static final int MAX_RANGE = 100_000;

  private static final Pattern DIRECTIVE = Pattern.compile("%-?.?");

  private Globals() {}

  static Scope scope(Clock clock) {
    Map<String, Function> functions =
        Map.of(
            "range", Globals::range,
            "dict", Globals::dict,
            "namespace", Globals::namespace,
            "raise_exception", Globals::raise,
            "strftime_now", arguments -> strftime(arguments, ZonedDateTime.now(clock)));
    Scope scope = new Scope(null);
    functions.forEach(scope::set);
    return scope;
  }

  private static Object raise(Arguments arguments) {
    throw new TemplateException(Printer.str(arguments.bind("message").get("message")));
  }

  private static Series range(Arguments arguments) {
    Arguments given =
        arguments.positional().size() == 1
            ? arguments.bind("stop")
            : arguments.bind("start", "stop", "step");
    long start = Values.integer(given.get("start", 0L));
    long step = Values.integer(given.get("step", 1L));
    long span = Values.integer(Arithmetic.apply(given.get("stop"), "-", start));
    if (step == 0 || Math.ceilDiv(span, step) > MAX_RANGE) {
      throw new TemplateException("a range has more than " + MAX_RANGE + " numbers");
    }
    long count = Math.max(0, Math.ceilDiv(span, step));
    Budget.spend(3 * count); // Boxed numbers are smaller than most objects.
    return new Series(
        Series.Kind.RANGE, LongStream.range(0, count).mapToObj(i -> start + i * step).toList());
  }

  private static Map<Object, Object> dict(Arguments arguments) {
    Map<Object, Object> dict = new LinkedHashMap<>();
    if (!arguments.positional().isEmpty()) {
      Object source = new Arguments(arguments.positional(), Map.of()).only();
      for (Series pair : Values.pairs(source)) {
        List<?> entry = pair.items();
        dict.put(entry.get(0), entry.get(1));
      }
    }
    dict.putAll(arguments.named());
    Budget.spendOnObjects(2L + dict.size());
    return dict;
  }

  private static Namespace namespace(Arguments arguments) {
    Namespace namespace = new Namespace();
    dict(arguments).forEach((name, value) -> namespace.set(Values.string(name), value));
    return namespace;
  }

  private static String strftime(Arguments arguments, ZonedDateTime now) {
    String format = Values.string(arguments.bind("format").get("format"));
    Budget.spendOnObjects(format.length());
    return DIRECTIVE
        .matcher(format)
        .replaceAll(
            found -> DateTimeFormatter.ofPattern(pattern(found.group()), Locale.US).format(now));
  }

  private static String pattern(String directive) {
    return switch (directive) {
      case "%Y" -> "uuuu";
      case "%y" -> "uu";
      case "%m" -> "MM";
      case "%-m" -> "M";
      case "%b" -> "MMM";
      case "%B" -> "MMMM";
      case "%d" -> "dd";
      case "%-d" -> "d";
      case "%a" -> "EEE";
      case "%A" -> "EEEE";
      case "%H" -> "HH";
      case "%I" -> "hh";
      case "%p" -> "a";
      case "%M" -> "mm";
      case "%S" -> "ss";
      case "%%" -> "'%'";
      default -> throw TemplateException.unsupported("the strftime directive '" + directive + "'");
    };
  }
}
