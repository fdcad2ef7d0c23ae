package io.millrace.engine;

/** The part of a generation that one engine does. */
public enum Part {
  /** The prompt, then the answer, on the same pages. */
  WHOLE,
  /** The prompt and the first token. The pages are then held until they are released. */
  PREFILL,
  /** The rest of the answer. Pages are held for the prompt's KV until it is resumed. */
  DECODE
}
