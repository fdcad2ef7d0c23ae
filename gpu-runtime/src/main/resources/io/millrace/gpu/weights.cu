// Fills weights at load time, in any shape. Bound by the link to the host, or by memory.
#include "numbers.cuh"

constexpr int THREADS = 256;

INLINE void put(void* to, int bytes, u64 index, float value) {
  if (bytes == 4) {
    store((float*)to + index, value);
  } else {
    store((bf16*)to + index, value);
  }
}

INLINE u64 begin() {
  await_previous();
  return (u64)blockIdx.x * THREADS + threadIdx.x;
}

KERNEL(THREADS) convert_f32(void* to, int bytes, u64 count, const float* from) {
  const u64 i = begin();
  if (i < count) put(to, bytes, i, from[i]);
}

KERNEL(THREADS) convert_bf16(void* to, int bytes, u64 count, const bf16* from) {
  const u64 i = begin();
  if (i < count) put(to, bytes, i, __uint_as_float((u32)from[i] << 16));
}

KERNEL(THREADS) convert_f16(void* to, int bytes, u64 count, const unsigned short* from) {
  const u64 i = begin();
  if (i >= count) return;
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(from[i]));
  put(to, bytes, i, value);
}

KERNEL(THREADS) fill_normal(void* to, int bytes, u64 count, u64 seed, float mean, float deviation) {
  const u64 i = begin();
  if (i >= count) return;
  const u64 bits = mix(mix(seed) + i * GOLDEN);
  const float normal = sqrtf(-2 * logf(uniform(bits))) * cospif(2 * uniform(bits << 32));
  put(to, bytes, i, mean + deviation * normal);
}
