package io.millrace.text.jinja;

import java.util.List;
import java.util.Map;

/** A part of a template that writes text, sets a variable or steers. */
sealed interface Statement {
  int line();

  record Print(int line, Expression value) implements Statement {}

  /** The first branch whose test holds is run. The test of an else is true. */
  record If(int line, List<Branch> branches) implements Statement {}

  record Branch(Expression test, List<Statement> body) {}

  record For(
      int line,
      Target target,
      Expression items,
      Expression filter,
      List<Statement> body,
      List<Statement> otherwise)
      implements Statement {}

  record Break(int line) implements Statement {}

  record Continue(int line) implements Statement {}

  record Assign(int line, Target target, Expression value) implements Statement {}

  record Macro(
      int line,
      String name,
      List<String> parameters,
      Map<String, Expression> defaults,
      List<Statement> body)
      implements Statement {}

  /** Where an assignment or a loop puts a value. */
  sealed interface Target {
    record Name(String name) implements Target {}

    record Field(String namespace, String name) implements Target {}

    record Unpack(List<Target> parts) implements Target {}
  }
}
