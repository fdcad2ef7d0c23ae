package io.millrace.gpu;

/**
 * The sizes of a model that kernels and buffers depend on.
 *
 * @param inner the width between the two products of a feed-forward block
 */
record Shape(
    int layers, int hidden, int heads, int kvHeads, int headWidth, int inner, int vocabulary) {
  static final int PAGE_TOKENS = 64;
  static final int BF16_BYTES = 2;

  /** How many query heads share a KV head. */
  int group() {
    return heads / kvHeads;
  }

  int attendedWidth() {
    return heads * headWidth;
  }

  int qkvWidth() {
    return (heads + 2 * kvHeads) * headWidth;
  }

  /** The vocabulary, padded so that rows of logits stay aligned for tensor cores. */
  int logitsWidth() {
    return Math.ceilDiv(vocabulary, 64) * 64;
  }

  /** The keys and values of one KV head in one layer of a page. */
  int headPageBytes() {
    return 2 * PAGE_TOKENS * headWidth * BF16_BYTES;
  }

  long layerPageBytes() {
    return (long) kvHeads * headPageBytes();
  }

  long pageBytes() {
    return layers * layerPageBytes();
  }
}
