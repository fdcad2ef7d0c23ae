package io.millrace.text.jinja;

/** What a missing name gives. It is false, empty and prints nothing; other uses are errors. */
record Undefined(String name) {
  TemplateException error() {
    return new TemplateException("'" + name + "' is undefined");
  }
}
