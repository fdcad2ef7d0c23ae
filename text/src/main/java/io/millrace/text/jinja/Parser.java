package io.millrace.text.jinja;

import io.millrace.text.jinja.Expression.Literal;
import io.millrace.text.jinja.Expression.Rendered;
import io.millrace.text.jinja.Statement.Branch;
import io.millrace.text.jinja.Statement.Target;
import io.millrace.text.jinja.Token.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Parses statements. */
final class Parser {
  private static final Expression TRUE = new Literal(true);

  private final Tokens tokens;
  private final ExpressionParser expressions;
  private boolean inLoop;

  Parser(Tokens tokens) {
    this.tokens = tokens;
    this.expressions = new ExpressionParser(tokens);
  }

  List<Statement> template() {
    List<Statement> body = new ArrayList<>();
    while (tokens.peek().kind() != Kind.END) {
      body.add(statement());
    }
    return body;
  }

  /** Reads from the end of an opening tag up to the name of one of the given tags. */
  private List<Statement> body(boolean loop, String... closers) {
    tokens.skip(":");
    tokens.expect("%}");
    boolean outer = inLoop;
    inLoop = loop;
    List<Statement> body = new ArrayList<>();
    while (!(tokens.at("{%") && List.of(closers).contains(tokens.peek(1).text()))) {
      if (tokens.peek().kind() == Kind.END) {
        throw tokens.expected(String.join(" or ", closers));
      }
      body.add(tokens.nested(this::statement));
    }
    tokens.expect("{%");
    inLoop = outer;
    return body;
  }

  /** A body that is rendered on its own, so that no break can leave it. */
  private List<Statement> block(String closer) {
    List<Statement> body = body(false, closer);
    tokens.expect(closer);
    return body;
  }

  private Statement statement() {
    Token start = tokens.next();
    if (start.kind() == Kind.TEXT) {
      return new Statement.Print(start.line(), new Literal(start.text()));
    }
    boolean prints = start.is("{{");
    Statement statement =
        prints ? new Statement.Print(start.line(), expressions.tuple(true)) : tag(start.line());
    tokens.expect(prints ? "}}" : "%}");
    return statement;
  }

  private Statement tag(int line) {
    String name = tokens.name();
    return switch (name) {
      case "if" -> conditional(line);
      case "for" -> loop(line);
      case "set" -> assignment(line);
      case "macro" -> macro(line);
      case "filter" -> filterBlock(line);
      case "generation" -> new Statement.Print(line, new Rendered(block("endgeneration")));
      case "break", "continue" -> {
        if (!inLoop) {
          throw tokens.unsupported("'" + name + "' outside a loop's own body");
        }
        yield name.equals("break") ? new Statement.Break(line) : new Statement.Continue(line);
      }
      default -> throw tokens.unsupported("the tag '" + name + "' in this place");
    };
  }

  private Statement conditional(int line) {
    List<Branch> branches = new ArrayList<>();
    do {
      branches.add(new Branch(expressions.tuple(false), body(inLoop, "elif", "else", "endif")));
    } while (tokens.skip("elif"));
    if (tokens.skip("else")) {
      branches.add(new Branch(TRUE, body(inLoop, "endif")));
    }
    tokens.expect("endif");
    return new Statement.If(line, branches);
  }

  private Statement loop(int line) {
    Target target = targets();
    tokens.expect("in");
    Expression items = expressions.tuple(false);
    Expression filter = tokens.skip("if") ? expressions.expression() : TRUE;
    if (tokens.at("recursive")) {
      throw tokens.unsupported("a recursive loop");
    }
    List<Statement> body = body(true, "else", "endfor");
    List<Statement> otherwise = tokens.skip("else") ? body(inLoop, "endfor") : List.of();
    tokens.expect("endfor");
    return new Statement.For(line, target, items, filter, body, otherwise);
  }

  private Statement assignment(int line) {
    Target target = targets();
    if (tokens.skip("=")) {
      return new Statement.Assign(line, target, expressions.tuple(true));
    }
    List<Statement> body = new ArrayList<>(); // Its filters are written before it.
    Expression value = expressions.filters(new Rendered(body));
    body.addAll(block("endset"));
    return new Statement.Assign(line, target, value);
  }

  private Statement filterBlock(int line) {
    List<Statement> body = new ArrayList<>();
    Expression value = expressions.filters(expressions.filter(new Rendered(body)));
    body.addAll(block("endfilter"));
    return new Statement.Print(line, value);
  }

  private Statement macro(int line) {
    String name = tokens.name();
    List<String> parameters = new ArrayList<>();
    Map<String, Expression> defaults = new HashMap<>();
    tokens.expect("(");
    expressions.eachUntil(
        ")",
        () -> {
          parameters.add(tokens.name());
          if (tokens.skip("=")) {
            defaults.put(parameters.getLast(), expressions.expression());
          }
        });
    return new Statement.Macro(line, name, parameters, defaults, block("endmacro"));
  }

  private Target targets() {
    List<Target> parts = new ArrayList<>();
    do {
      parts.add(target());
    } while (tokens.skip(","));
    return parts.size() == 1 ? parts.getFirst() : new Target.Unpack(parts);
  }

  private Target target() {
    if (tokens.skip("(")) {
      Target inner = tokens.nested(this::targets);
      tokens.expect(")");
      return inner;
    }
    String name = tokens.name();
    return tokens.skip(".") ? new Target.Field(name, tokens.name()) : new Target.Name(name);
  }
}
