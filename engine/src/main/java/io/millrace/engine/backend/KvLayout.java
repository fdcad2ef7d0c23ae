package io.millrace.engine.backend;

import io.millrace.model.Precision;

/**
 * What the bytes of a KV page mean. A page holds every layer of its tokens in one contiguous block,
 * so that transfers are large. Workers exchange pages only if their layouts are equal.
 *
 * @param model the model's fingerprint
 * @param order names the order of numbers inside a page, which is the back end's choice
 */
public record KvLayout(
    String model,
    Precision precision,
    String order,
    int pageTokens,
    int layers,
    int kvHeads,
    int headWidth) {

  public long pageBytes() {
    return 2L * layers * kvHeads * pageTokens * headWidth * precision.bytes();
  }

  public int pagesFor(int tokens) {
    return Math.ceilDiv(tokens, pageTokens);
  }
}
