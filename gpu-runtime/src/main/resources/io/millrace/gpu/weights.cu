// Fills weights at load time, in any shape. Bound by the link to the host, or by memory.
#include "numbers.cuh"

constexpr int THREADS = 256;

// As WeightPlacer.java numbers them.
enum Precision { F32, F16, BF16 };

INLINE float get(const void* from, Precision precision, u64 i) {
  if (precision == F32) return widen(((const float*)from)[i]);
  return precision == F16 ? widen(((const f16*)from)[i]) : widen(((const bf16*)from)[i]);
}

INLINE void put(void* to, Precision precision, u64 i, float value) {
  if (precision == F32) store((float*)to + i, value);
  if (precision == F16) store((f16*)to + i, value);
  if (precision == BF16) store((bf16*)to + i, value);
}

KERNEL(THREADS)
convert(void* to, Precision precision, u64 count, const void* from, Precision stored) {
  await_previous();
  const u64 i = (u64)blockIdx.x * THREADS + threadIdx.x;
  if (i < count) put(to, precision, i, get(from, stored, i));
}

KERNEL(THREADS)
fill_normal(void* to, Precision precision, u64 count, u64 seed, float mean, float deviation) {
  await_previous();
  const u64 i = (u64)blockIdx.x * THREADS + threadIdx.x;
  const u64 bits = mix(mix(seed) + i * GOLDEN);
  const float normal = sqrtf(-2 * logf(uniform(bits))) * cospif(2 * uniform(bits << 32));
  if (i < count) put(to, precision, i, mean + deviation * normal);
}
