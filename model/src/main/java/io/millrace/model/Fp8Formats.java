package io.millrace.model;

import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Refuses every kind of quantized checkpoint but two: ModelOpt's FP8 and that of
 * compressed-tensors. Both store a module that their settings leave out in its original type, so
 * {@link Checkpoint} goes by the type of each tensor.
 */
final class Fp8Formats {
  static final String MODELOPT_FILE = "hf_quant_config.json";

  private Fp8Formats() {}

  static void check(Path folder, Config config) {
    Path file = folder.resolve(MODELOPT_FILE);
    if (Files.exists(file)) {
      checkModelOpt(Config.read(file).section("quantization"));
    }
    config.refuse("compression_config");
    if (config.has("quantization_config")) {
      Config settings = config.section("quantization_config");
      // Some ModelOpt releases name no method.
      if (!settings.has("quant_method") && !settings.has("quant_algo")) {
        throw settings.invalid("quant_method", "compressed-tensors or modelopt");
      }
      settings.allowOnly("quant_method", "compressed-tensors", "modelopt");
      if (settings.json().path("quant_method").asText().equals("compressed-tensors")) {
        checkCompressedTensors(settings);
      } else {
        checkModelOpt(settings);
      }
    }
  }

  private static void checkModelOpt(Config settings) {
    settings.allowOnly("quant_algo", "FP8");
    settings.allowOnly("kv_cache_quant_algo", "FP8");
  }

  private static void checkCompressedTensors(Config settings) {
    settings.allowOnly("format", "float-quantized", "naive-quantized");
    settings.section("sparsity_config").allowOnly("format", "dense");
    settings.section("transform_config").refuse("config_groups");
    checkNumbers(settings.section("kv_cache_scheme"), "tensor");
    Config groups = settings.section("config_groups");
    for (var group : groups.json().properties()) {
      Config scheme = groups.section(group.getKey());
      checkNumbers(scheme.section("weights"), "channel", "tensor");
      checkNumbers(scheme.section("input_activations"), "token", "tensor");
      scheme.refuse("output_activations");
    }
  }

  private static void checkNumbers(Config numbers, Object... strategies) {
    numbers.allowOnly("type", "float");
    numbers.allowOnly("num_bits", 8);
    numbers.allowOnly("symmetric", true);
    numbers.allowOnly("strategy", strategies);
  }
}
