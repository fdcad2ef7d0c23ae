package io.millrace.engine;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The free pages. The last ones returned are the first taken, in the same order, so a prompt's
 * pages tend to be adjacent and a lightly used pool touches little memory.
 */
final class PagePool {
  private final int[] stack;
  private int free;

  PagePool(int pages) {
    stack = IntStream.range(0, pages).map(i -> pages - 1 - i).toArray();
    free = pages;
  }

  int free() {
    return free;
  }

  int inUse() {
    return stack.length - free;
  }

  /** {@code table} with free pages added up to {@code length}. */
  int[] extend(int[] table, int length) {
    int[] extended = Arrays.copyOf(table, length);
    for (int i = table.length; i < length; i++) {
      extended[i] = stack[--free];
    }
    return extended;
  }

  void release(int[] table) {
    for (int i = table.length - 1; i >= 0; i--) {
      stack[free++] = table[i];
    }
  }
}
