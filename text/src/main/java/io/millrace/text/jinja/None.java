package io.millrace.text.jinja;

/** Python's None. */
enum None {
  NONE
}
