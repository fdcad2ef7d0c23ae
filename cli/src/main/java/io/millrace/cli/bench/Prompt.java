package io.millrace.cli.bench;

import java.util.List;
import java.util.Map;

/** What one request asks. */
sealed interface Prompt {
  /** Nonsense, whose answer runs past any end token so that its length is known. */
  record Tokens(int[] ids) implements Prompt {}

  record Text(String text) implements Prompt {}

  record Chat(List<Map<String, Object>> messages) implements Prompt {}
}
