package io.millrace.text.jinja;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Python's backslash escapes in string literals. */
final class Escapes {
  private static final Pattern ESCAPE =
      Pattern.compile(
          "\\\\(x\\p{XDigit}{2}|u\\p{XDigit}{4}|U00(?:0\\p{XDigit}|10)\\p{XDigit}{4}|[0-7]{1,3}|.)",
          Pattern.DOTALL);

  private Escapes() {}

  static String resolve(String literal) {
    return ESCAPE
        .matcher(literal)
        .replaceAll(escape -> Matcher.quoteReplacement(meaning(escape.group(1))));
  }

  private static String meaning(String escape) {
    char first = escape.charAt(0);
    if (first >= '0' && first <= '7') {
      return Character.toString(Integer.parseInt(escape, 8));
    }
    if (first > 0x7F || (escape.length() == 1 && "xuUN".contains(escape))) {
      throw TemplateException.unsupported("the escape \\" + escape);
    }
    return switch (first) {
      case 'x', 'u', 'U' -> Character.toString(Integer.parseInt(escape.substring(1), 16));
      case '\\', '\'', '"' -> escape;
      case '\n' -> "";
      case 'a' -> "\007";
      case 'b' -> "\b";
      case 'f' -> "\f";
      case 'n' -> "\n";
      case 'r' -> "\r";
      case 't' -> "\t";
      case 'v' -> "\013";
      default -> "\\" + escape;
    };
  }
}
