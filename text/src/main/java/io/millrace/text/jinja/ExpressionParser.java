package io.millrace.text.jinja;

import io.millrace.text.jinja.Expression.Binary;
import io.millrace.text.jinja.Expression.Literal;
import io.millrace.text.jinja.Expression.Operands;
import io.millrace.text.jinja.Token.Kind;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Parses expressions, from the loosest binding to the tightest. */
final class ExpressionParser {
  private static final String[][] BINARY_LEVELS = {
    {"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}
  };
  private static final Expression NO_ELSE = new Literal(new Undefined("the result of an if"));

  private final Tokens tokens;

  ExpressionParser(Tokens tokens) {
    this.tokens = tokens;
  }

  /** One expression, or several with commas between them. */
  Expression tuple(boolean allowsIf) {
    List<Expression> items = new ArrayList<>();
    do {
      items.add(allowsIf ? expression() : or());
      if (items.size() == 1 && !tokens.at(",")) {
        return items.getFirst();
      }
    } while (tokens.skip(",") && !tokens.at(")", "}}", "%}"));
    return new Expression.TupleOf(items);
  }

  Expression expression() {
    return tokens.nested(this::conditional);
  }

  private Expression conditional() {
    Expression value = or();
    while (tokens.skip("if")) {
      value = new Expression.Conditional(or(), value, tokens.skip("else") ? expression() : NO_ELSE);
    }
    return value;
  }

  private Expression or() {
    Expression left = and();
    while (tokens.skip("or")) {
      left = new Expression.Or(left, and());
    }
    return left;
  }

  private Expression and() {
    Expression left = not();
    while (tokens.skip("and")) {
      left = new Expression.And(left, not());
    }
    return left;
  }

  private Expression not() {
    return tokens.skip("not") ? new Expression.Not(tokens.nested(this::not)) : comparison();
  }

  private Expression comparison() {
    Expression first = binary(0);
    List<Map.Entry<String, Expression>> links = new ArrayList<>();
    while (tokens.at("==", "!=", "<", "<=", ">", ">=", "in")
        || (tokens.at("not") && tokens.peek(1).is("in"))) {
      String operator = (tokens.skip("not") ? "not " : "") + tokens.next().text();
      links.add(Map.entry(operator, binary(0)));
    }
    return links.isEmpty() ? first : new Expression.Comparison(first, links);
  }

  private Expression binary(int level) {
    if (level == BINARY_LEVELS.length) {
      return filtersAndTests(signed());
    }
    Expression left = binary(level + 1);
    while (tokens.at(BINARY_LEVELS[level])) {
      left = new Binary(left, tokens.next().text(), binary(level + 1));
    }
    return left;
  }

  private Expression signed() {
    if (tokens.at("-", "+")) {
      long sign = tokens.next().is("-") ? -1 : 1;
      return new Binary(new Literal(sign), "sign", tokens.nested(this::signed));
    }
    return postfix(primary());
  }

  private Expression filtersAndTests(Expression subject) {
    while (tokens.at("|", "is")) {
      subject = tokens.next().is("|") ? filter(subject) : test(subject);
    }
    return subject;
  }

  Expression filters(Expression subject) {
    while (tokens.skip("|")) {
      subject = filter(subject);
    }
    return subject;
  }

  Expression filter(Expression subject) {
    return new Expression.Filter(
        subject, tokens.name(), tokens.skip("(") ? operands() : Operands.EMPTY);
  }

  private Expression test(Expression subject) {
    boolean negated = tokens.skip("not");
    String name = tokens.name();
    boolean startsValue = tokens.peek().kind() != Kind.SYMBOL || tokens.at("[", "{");
    Operands operands = Operands.EMPTY;
    if (tokens.skip("(")) {
      operands = operands();
    } else if (startsValue && !tokens.at("else", "or", "and")) {
      operands = new Operands(List.of(postfix(primary())), Map.of());
    }
    Expression test = new Expression.Test(subject, name, operands);
    return negated ? new Expression.Not(test) : test;
  }

  private Expression postfix(Expression owner) {
    while (tokens.at(".", "[", "(")) {
      owner =
          switch (tokens.next().text()) {
            case "(" -> new Expression.Call(owner, operands());
            case "[" -> subscript(owner);
            default ->
                tokens.peek().kind() == Kind.INTEGER
                    ? new Expression.Item(owner, primary())
                    : new Expression.Attribute(owner, tokens.name());
          };
    }
    return owner;
  }

  private Expression subscript(Expression owner) {
    Expression start = tokens.at(":") ? Expression.NONE : expression();
    Expression result =
        tokens.at(":")
            ? new Expression.Slice(owner, start, sliceBound(), sliceBound())
            : new Expression.Item(owner, start);
    tokens.expect("]");
    return result;
  }

  private Expression sliceBound() {
    return tokens.skip(":") && !tokens.at(":", "]") ? expression() : Expression.NONE;
  }

  private Operands operands() {
    List<Expression> positional = new ArrayList<>();
    Map<String, Expression> named = new LinkedHashMap<>();
    eachUntil(
        ")",
        () -> {
          if (tokens.at("*", "**")) {
            throw tokens.unsupported("unpacking arguments with " + tokens.peek().text());
          } else if (tokens.peek(1).is("=") || !named.isEmpty()) {
            String name = tokens.name();
            tokens.expect("=");
            named.put(name, expression());
          } else {
            positional.add(expression());
          }
        });
    return new Operands(positional, named);
  }

  private Expression primary() {
    return switch (tokens.peek().kind()) {
      case NAME -> word(tokens.name());
      case STRING -> adjacentStrings();
      case INTEGER -> new Literal(Values.narrow(new BigInteger(digits())));
      case FLOAT -> new Literal(Double.valueOf(digits()));
      case SYMBOL, TEXT, END -> bracketed();
    };
  }

  private String digits() {
    return tokens.next().text().replace("_", "");
  }

  private static Expression word(String name) {
    return switch (name) {
      case "true", "True" -> new Literal(true);
      case "false", "False" -> new Literal(false);
      case "none", "None" -> Expression.NONE;
      default -> new Expression.Variable(name);
    };
  }

  private Expression adjacentStrings() {
    StringBuilder text = new StringBuilder();
    while (tokens.peek().kind() == Kind.STRING) {
      text.append(tokens.next().text());
    }
    return new Literal(text.toString());
  }

  private Expression bracketed() {
    if (tokens.skip("(")) {
      Expression inner = tokens.at(")") ? new Expression.TupleOf(List.of()) : tuple(true);
      tokens.expect(")");
      return inner;
    }
    if (tokens.skip("[")) {
      List<Expression> items = new ArrayList<>();
      eachUntil("]", () -> items.add(expression()));
      return new Expression.ListOf(items);
    }
    if (tokens.skip("{")) {
      List<Map.Entry<Expression, Expression>> entries = new ArrayList<>();
      eachUntil(
          "}",
          () -> {
            Expression key = expression();
            tokens.expect(":");
            entries.add(Map.entry(key, expression()));
          });
      return new Expression.DictOf(entries);
    }
    throw tokens.expected("a value");
  }

  /** Reads the items between commas, and the closing bracket. */
  void eachUntil(String closer, Runnable item) {
    while (!tokens.skip(closer)) {
      item.run();
      if (!tokens.at(closer)) {
        tokens.expect(",");
      }
    }
  }
}
