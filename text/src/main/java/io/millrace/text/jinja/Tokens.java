package io.millrace.text.jinja;

import io.millrace.text.jinja.Token.Kind;
import java.util.List;
import java.util.function.Supplier;

/** The parsers' place in a template's tokens. */
final class Tokens {
  private static final int MAX_NESTING = 100;

  private final List<Token> tokens;
  private int position;
  private int nesting;

  Tokens(List<Token> tokens) {
    this.tokens = tokens;
  }

  Token peek() {
    return peek(0);
  }

  Token peek(int ahead) {
    return tokens.get(Math.min(position + ahead, tokens.size() - 1));
  }

  Token next() {
    Token token = peek();
    position++;
    return token;
  }

  boolean at(String... words) {
    return List.of(words).stream().anyMatch(peek()::is);
  }

  boolean skip(String word) {
    boolean found = peek().is(word);
    if (found) {
      position++;
    }
    return found;
  }

  void expect(String word) {
    if (!skip(word)) {
      throw expected("'" + word + "'");
    }
  }

  String name() {
    if (peek().kind() != Kind.NAME) {
      throw expected("a name");
    }
    return next().text();
  }

  TemplateException expected(String what) {
    String found = peek().kind() == Kind.END ? "the end" : Printer.quote(peek().text());
    return new TemplateException("found " + found + " but expected " + what).at(peek().line());
  }

  TemplateException unsupported(String construct) {
    return TemplateException.unsupported(construct).at(peek().line());
  }

  /** Every recursion of the parsers passes through here, so none can exhaust the stack. */
  <T> T nested(Supplier<T> part) {
    if (++nesting > MAX_NESTING) {
      throw unsupported("nesting deeper than " + MAX_NESTING);
    }
    T result = part.get();
    nesting--;
    return result;
  }
}
