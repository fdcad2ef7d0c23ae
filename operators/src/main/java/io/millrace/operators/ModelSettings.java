package io.millrace.operators;

import io.millrace.model.Model;
import io.millrace.model.ModelFolder;
import io.millrace.model.Quantization;
import java.io.Serializable;

/**
 * The model that a job serves.
 *
 * @param name a Hugging Face id or a folder
 * @param contextTokens the most tokens in a prompt and its answer together
 * @param randomWeights whether to make the weights up, to measure speed
 * @param fp8Weights whether to quantize the weights as they are loaded
 */
public record ModelSettings(
    String name, int contextTokens, boolean randomWeights, boolean fp8Weights, boolean fp8Kv)
    implements Serializable {

  ModelSettings named(String other) {
    return new ModelSettings(other, contextTokens, randomWeights, fp8Weights, fp8Kv);
  }

  Model load() {
    ModelFolder folder = ModelFolder.resolve(name);
    Model model = randomWeights ? folder.withRandomWeights(0) : folder.load();
    return model.with(new Quantization(fp8Weights, fp8Kv));
  }
}
