// Numbers of eight bits, in the e4m3 format. Rounding them needs Ada or a later card.
#pragma once
#include "numbers.cuh"

enum class fp8 : unsigned char {};

constexpr float LARGEST_FP8 = 448;

// Four numbers in one register. Those out of range become the largest.
INLINE u32 pack_fp8(float a, float b, float c, float d) {
  u32 four = 0;
#if __CUDA_ARCH__ >= 890
  asm("{ .reg .b16 low, high;\n"
      "cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;\n"
      "cvt.rn.satfinite.e4m3x2.f32 high, %4, %3;\n"
      "mov.b32 %0, {low, high}; }"
      : "=r"(four)
      : "f"(a), "f"(b), "f"(c), "f"(d));
#else
  __trap();
#endif
  return four;
}

INLINE void store(fp8* to, const Eight& eight) {
  const float* x = eight.at;
  *(uint2*)to = make_uint2(pack_fp8(x[0], x[1], x[2], x[3]), pack_fp8(x[4], x[5], x[6], x[7]));
}

// The first or the second two of four numbers, as a float16 pair.
INLINE u32 f16_pair(u32 four, int second) {
  u32 pair = 0;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((unsigned short)(four >> 16 * second)));
#else
  __trap();
#endif
  return pair;
}

// Four numbers as float16 pairs: the first and third in x, the second and fourth in y.
INLINE uint2 unzip(u32 four) {
  const u32 sorted = __byte_perm(four, 0, 0x3120);
  return {f16_pair(sorted, 0), f16_pair(sorted, 1)};
}

// The first or the second two of four numbers, as a bf16 pair. No instruction does that, so the
// bits move into place, and a factor of 2^120 makes up for the exponents' different offsets.
// The factor, which is a bf16 pair too, may also hold a scale.
INLINE u32 bf16_pair(u32 four, int second, u32 factor) {
  u32 pair;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(pair) : "r"(four), "r"(second ? 0xb3a2 : 0x9180));
  asm("fma.rn.bf16x2 %0, %1, %2, %3;"
      : "=r"(pair)
      : "r"(pair << 4 & 0x87f087f0), "r"(factor), "r"(0x80008000));
  return pair;
}

// That factor, without a scale and with one. Scales are far below the 256 at which this overflows.
constexpr u32 UNSCALED = 0x7b807b80;
INLINE u32 factor_of(float scale) { return pack(scale * 0x1p120f, scale * 0x1p120f); }

INLINE float largest_of(const Eight& x, float so_far) {
  UNROLLED for (float value : x.at) so_far = fmaxf(so_far, fabsf(value));
  return so_far;
}

// The scale that lets numbers fill the format's range.
INLINE float scale_for(float largest) { return fmaxf(largest / LARGEST_FP8, 1e-30f); }

// That of a block's row, given each thread's largest number.
template <int THREADS>
INLINE float row_scale(float largest) {
  return scale_for(across_block<THREADS>(largest, Max()));
}
