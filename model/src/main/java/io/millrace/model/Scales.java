package io.millrace.model;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import io.millrace.model.Safetensors.Entry;
import io.millrace.model.Weights.KvScales;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;

/** Reads the scales in an FP8 checkpoint. */
final class Scales {
  private Scales() {}

  /** A scale for each of {@code rows} rows, from a tensor that has that many or only one. */
  static float[] read(String name, Entry entry, int rows) {
    Precision precision = entry.precision(name, Precision.F32, Precision.F16, Precision.BF16);
    long count = entry.shape().stream().reduce(1L, (a, b) -> a * b);
    if (count != 1 && !entry.shape().equals(List.of((long) rows, 1L))) {
      throw new ModelException(
          "%s has %s of shape %s; choose a model with one scale for a tensor, or for a row of weights"
              .formatted(entry.file(), name, entry.shape()));
    }
    entry.requireBytes(name, count * precision.bytes());
    float[] scales = new float[rows];
    for (int row = 0; row < rows; row++) {
      scales[row] = get(entry.data(), precision, row % count);
      if (!Float.isFinite(scales[row]) || scales[row] < 0) {
        throw Safetensors.damaged(entry.file(), name + " holds " + scales[row]);
      }
    }
    return scales;
  }

  static KvScales ofKv(Map<String, Entry> entries, int layer) {
    String module = "model.layers." + layer + ".self_attn.";
    return new KvScales(
        single(entries, module + "k_proj.k_scale", module + "k_scale"),
        single(entries, module + "v_proj.v_scale", module + "v_scale"));
  }

  /** ModelOpt and compressed-tensors each have their name for a scale, and may leave it out. */
  private static float single(Map<String, Entry> entries, String... names) {
    for (String name : names) {
      Entry entry = entries.get(name);
      if (entry != null) {
        float scale = read(name, entry, 1)[0];
        if (scale == 0) {
          throw Safetensors.damaged(entry.file(), name + " is 0");
        }
        return scale;
      }
    }
    return 1;
  }

  private static float get(MemorySegment data, Precision precision, long index) {
    if (precision == Precision.F32) {
      return data.getAtIndex(JAVA_FLOAT_UNALIGNED, index);
    }
    short bits = data.getAtIndex(JAVA_SHORT_UNALIGNED, index);
    return precision == Precision.F16
        ? Float.float16ToFloat(bits)
        : Float.intBitsToFloat(bits << 16);
  }
}
