package io.millrace.model;

import io.millrace.model.Decoder.Feature;
import java.util.Set;

/** Qwen2 and Qwen2.5: queries, keys and values have biases. */
final class Qwen2 {
  private Qwen2() {}

  static Graph describe(Config config) {
    config.refuse("dual_chunk_attention_config");
    return Decoder.describe(config, Set.of(Feature.QKV_BIAS));
  }
}
