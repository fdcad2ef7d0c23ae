package io.millrace.text.jinja;

/** A piece of a template's source. The text of a string has its escapes resolved. */
record Token(Kind kind, String text, int line) {
  enum Kind {
    TEXT,
    NAME,
    STRING,
    INTEGER,
    FLOAT,
    /** An operator, a bracket, or the start or end of a tag. */
    SYMBOL,
    END
  }

  boolean is(String word) {
    return (kind == Kind.NAME || kind == Kind.SYMBOL) && text.equals(word);
  }
}
