package io.millrace.model;

import java.util.Set;

/** The stack that most families share: RMS norms, rotary grouped-query attention and SwiGLU. */
final class Decoder {
  /** The ways in which a family departs from the plain stack. */
  enum Feature {
    QKV_BIAS,
    OUTPUT_BIAS,
    MLP_BIAS,
    HEAD_NORMS
  }

  private final Config config;
  private final Set<Feature> features;
  private final int hidden;
  private final int heads;
  private final int kvHeads;
  private final int headWidth;
  private final float epsilon;
  private final float[] frequencies;
  private final GraphBuilder graph;

  private Decoder(Config config, int usualHeadWidth, Set<Feature> features) {
    this.config = config;
    this.features = features;
    hidden = config.count("hidden_size");
    heads = config.count("num_attention_heads");
    kvHeads = config.count("num_key_value_heads", heads);
    if (heads % kvHeads != 0) {
      throw config.invalid("num_key_value_heads", "a divisor of the " + heads + " heads");
    }
    headWidth = config.count("head_dim", usualHeadWidth);
    if (headWidth == 0 || headWidth % 2 != 0) {
      throw config.invalid("head_dim", "an even head width, not " + headWidth);
    }
    epsilon = (float) config.positive("rms_norm_eps", 1e-6);
    frequencies = RopeFrequencies.of(config, headWidth);
    graph = new GraphBuilder(heads, kvHeads, headWidth);
  }

  /** For families whose heads divide the hidden width, unless {@code head_dim} says otherwise. */
  static Graph describe(Config config, Set<Feature> features) {
    return describe(
        config, config.count("hidden_size") / config.count("num_attention_heads"), features);
  }

  static Graph describe(Config config, int usualHeadWidth, Set<Feature> features) {
    config.allowOnly("hidden_act", "silu", "swish");
    config.allowOnly("use_sliding_window", false);
    config.allowOnly("layer_types", "full_attention");
    return new Decoder(config, usualHeadWidth, features).stack();
  }

  private Graph stack() {
    Weight table = Weight.matrix("model.embed_tokens.weight", config.count("vocab_size"), hidden);
    Value x = graph.embed(table);
    for (int i = 0; i < config.count("num_hidden_layers"); i++) {
      String layer = "model.layers." + i;
      x = graph.add(x, attention(norm(x, layer + ".input_layernorm"), layer + ".self_attn"));
      x = graph.add(x, mlp(norm(x, layer + ".post_attention_layernorm"), layer + ".mlp"));
    }
    return graph.finish(
        norm(graph.keepSampledRows(x), "model.norm"),
        table,
        config.flag("tie_word_embeddings", false),
        config.count("max_position_embeddings"));
  }

  private Value attention(Value in, String module) {
    boolean biased = features.contains(Feature.QKV_BIAS);
    Value query = graph.linear(in, module + ".q_proj", heads * headWidth, biased);
    Value key = graph.linear(in, module + ".k_proj", kvHeads * headWidth, biased);
    Value value = graph.linear(in, module + ".v_proj", kvHeads * headWidth, biased);
    if (features.contains(Feature.HEAD_NORMS)) {
      query = graph.rmsNorm(query, module + ".q_norm", headWidth, epsilon);
      key = graph.rmsNorm(key, module + ".k_norm", headWidth, epsilon);
    }
    Value mixed =
        graph.attention(graph.rope(query, frequencies), graph.rope(key, frequencies), value);
    return graph.linear(mixed, module + ".o_proj", hidden, features.contains(Feature.OUTPUT_BIAS));
  }

  private Value mlp(Value in, String module) {
    boolean biased = features.contains(Feature.MLP_BIAS);
    int inner = config.count("intermediate_size");
    Value gate = graph.linear(in, module + ".gate_proj", inner, biased);
    Value up = graph.linear(in, module + ".up_proj", inner, biased);
    Value gated = graph.multiply(graph.activate(gate, Op.Activation.SILU), up);
    return graph.linear(gated, module + ".down_proj", hidden, biased);
  }

  private Value norm(Value in, String module) {
    return graph.rmsNorm(in, module, hidden, epsilon);
  }
}
