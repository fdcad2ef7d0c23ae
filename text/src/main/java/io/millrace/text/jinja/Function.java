package io.millrace.text.jinja;

/** A value that can be called: a macro, a global function or a bound method. */
@FunctionalInterface
interface Function {
  Object call(Arguments arguments);
}
