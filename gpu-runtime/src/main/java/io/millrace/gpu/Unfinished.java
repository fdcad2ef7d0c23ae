package io.millrace.gpu;

/**
 * What the kernel after a product must still do to its sums: multiply them by the scales of their
 * column and row, and add a bias. An address is 0 where there is nothing to do.
 */
record Unfinished(long bias, long columnScales, long rowScales) {
  static final Unfinished NOTHING = new Unfinished(0, 0, 0);
}
