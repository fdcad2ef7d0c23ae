package io.millrace.engine;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedSet;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Counts the users of each page. A page whose contents have a key can be shared, and stays cached
 * after its last user until the room is needed.
 */
final class PagePool {
  private final int[] users;
  private final Map<PrefixKey, Integer> pageByKey = new HashMap<>();
  private final Map<Integer, PrefixKey> keyByPage = new HashMap<>();

  /** The last returned is the first taken, so a lightly used pool touches little memory. */
  private final Deque<Integer> blank = new ArrayDeque<>();

  /** Cached and unused, the least recently used first. */
  private final SequencedSet<Integer> idle = new LinkedHashSet<>();

  PagePool(int pages) {
    users = new int[pages];
    IntStream.range(0, pages).forEach(blank::add);
  }

  int free() {
    return blank.size() + idle.size();
  }

  int inUse() {
    return users.length - free();
  }

  /** The cached pages of a sequence, from its first on and up to {@code most} of them. */
  int[] cached(IntFunction<PrefixKey> keys, int most) {
    return IntStream.range(0, most)
        .mapToObj(index -> pageByKey.get(keys.apply(index)))
        .takeWhile(Objects::nonNull)
        .mapToInt(Integer::intValue)
        .toArray();
  }

  /** How many of these cached pages count as free now. */
  int idleAmong(int[] pages) {
    return (int) Arrays.stream(pages).filter(page -> users[page] == 0).count();
  }

  void share(int[] pages) {
    for (int page : pages) {
      users[page]++;
      idle.remove(page);
    }
  }

  /** {@code table} with free pages added up to {@code length}, in order, so transfers can merge. */
  int[] extend(int[] table, int length) {
    int[] extended = Arrays.copyOf(table, length);
    for (int i = table.length; i < length; i++) {
      extended[i] = blank.isEmpty() ? evict() : blank.pop();
      users[extended[i]] = 1;
    }
    Arrays.sort(extended, table.length, length);
    return extended;
  }

  /** Offers a full page, which must not be written again, to later sequences. */
  void publish(int page, PrefixKey key) {
    if (pageByKey.putIfAbsent(key, page) == null) {
      keyByPage.put(page, key);
    }
  }

  /** From the end, so that the cache loses a prefix's last pages before its first. */
  void release(int[] table) {
    for (int i = table.length - 1; i >= 0; i--) {
      int page = table[i];
      if (--users[page] > 0) {
        continue;
      }
      if (keyByPage.containsKey(page)) {
        idle.add(page);
      } else {
        blank.push(page);
      }
    }
  }

  private int evict() {
    int page = idle.removeFirst();
    pageByKey.remove(keyByPage.remove(page));
    return page;
  }
}
