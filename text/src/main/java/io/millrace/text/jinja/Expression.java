package io.millrace.text.jinja;

import java.util.List;
import java.util.Map;

/** A part of a template that has a value. */
sealed interface Expression {
  Expression NONE = new Literal(None.NONE);

  record Literal(Object value) implements Expression {}

  record Variable(String name) implements Expression {}

  record ListOf(List<Expression> items) implements Expression {}

  record TupleOf(List<Expression> items) implements Expression {}

  record DictOf(List<Map.Entry<Expression, Expression>> entries) implements Expression {}

  record Attribute(Expression owner, String name) implements Expression {}

  record Item(Expression owner, Expression key) implements Expression {}

  record Slice(Expression owner, Expression start, Expression stop, Expression step)
      implements Expression {}

  record Call(Expression function, Operands operands) implements Expression {}

  record Filter(Expression subject, String name, Operands operands) implements Expression {}

  record Test(Expression subject, String name, Operands operands) implements Expression {}

  record Not(Expression operand) implements Expression {}

  record And(Expression left, Expression right) implements Expression {}

  record Or(Expression left, Expression right) implements Expression {}

  record Binary(Expression left, String operator, Expression right) implements Expression {}

  /** A chain such as {@code a < b <= c}. */
  record Comparison(Expression first, List<Map.Entry<String, Expression>> links)
      implements Expression {}

  record Conditional(Expression test, Expression then, Expression otherwise)
      implements Expression {}

  /** What a block of statements writes. */
  record Rendered(List<Statement> body) implements Expression {}

  /** The arguments of a call, as written. */
  record Operands(List<Expression> positional, Map<String, Expression> named) {
    static final Operands EMPTY = new Operands(List.of(), Map.of());
  }
}
