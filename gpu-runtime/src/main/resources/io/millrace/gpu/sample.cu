// Chooses tokens as Sampling.java lays down, from float32 logits whose rows are a multiple of 4
// apart. Nothing is sorted, and the result does not depend on timing. Bound by memory.
#include "step.cuh"

constexpr int FILTER_THREADS = 1024;
constexpr int DRAW_THREADS = 256;

// An integer that is ordered as the number is.
INLINE u32 rank_of(float x) {
  const u32 bits = __float_as_uint(x + 0.0f);  // Makes -0 equal to 0.
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}

template <typename Visit>
INLINE void each_logit(const float* logits, int vocabulary, int thread, int threads, Visit visit) {
  constexpr int LOADS = 4;
  for (int first = thread * 4; first < vocabulary; first += LOADS * threads * 4) {
    float4 loaded[LOADS];
    UNROLLED for (int i = 0; i < LOADS; i++) {
      const int token = first + i * threads * 4;
      if (token < vocabulary) loaded[i] = *(const float4*)(logits + token);
    }
    UNROLLED for (int i = 0; i < LOADS; i++) {
      const float four[4] = {loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w};
      UNROLLED for (int j = 0; j < 4; j++) {
        const int token = first + i * threads * 4 + j;
        if (token < vocabulary) visit(token, four[j]);
      }
    }
  }
}

// Each lane has its own column, so that additions never collide in a bank.
__shared__ u32 bins[256][32];

// The highest rank such that logits of that rank or more weigh `needed`, found a byte at a time.
// Weights are integers, whose sum is the same in any order.
template <typename Weigh>
INLINE u32 cut(const float* logits, int vocabulary, u32 needed, Weigh weigh) {
  __shared__ u32 totals[256], digit, above;
  const int thread = threadIdx.x, lane = thread % 32;
  u32 found = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    for (int bin = thread / 32; bin < 256; bin += FILTER_THREADS / 32) bins[bin][lane] = 0;
    __syncthreads();
    if (thread == 0) digit = above = 0;
    each_logit(logits, vocabulary, thread, FILTER_THREADS, [&](int, float x) {
      const u32 bin = (rank_of(x) ^ found) >> shift;
      if (bin < 256) atomicAdd(&bins[bin][lane], weigh(x));
    });
    __syncthreads();
    for (int bin = thread / 32; bin < 256; bin += FILTER_THREADS / 32) {
      totals[bin] = __reduce_add_sync(ALL_LANES, bins[bin][lane]);
    }
    __syncthreads();
    if (thread < 256) {
      u32 higher = 0;
#pragma unroll 16
      for (int bin = 0; bin < 256; bin++) higher += bin > thread ? totals[bin] : 0;
      if (higher < needed && higher + totals[thread] >= needed) digit = thread, above = higher;
    }
    __syncthreads();
    found |= digit << shift;
    needed -= above;
  }
  return found;
}

// Finds the lowest rank that top-k and top-p keep, a block to a sample, and clears its choice.
KERNEL(FILTER_THREADS)
filter(u32* floors, u64* choices, const float* logits, int stride, int vocabulary,
       const Sample* samples) {
  release_next();
  const Sample sample = samples[blockIdx.x];
  logits += (u64)blockIdx.x * stride;
  await_previous();
  u32 floor = 0;
  if (sample.temperature > 0 && sample.top_k > 0 && sample.top_k < vocabulary) {
    floor = cut(logits, vocabulary, sample.top_k, [](float) { return 1u; });
  }
  if (sample.temperature > 0 && sample.top_p < 1) {
    float peak = minus_infinity(), total = 0;
    each_logit(logits, vocabulary, threadIdx.x, FILTER_THREADS,
               [&](int, float x) { peak = fmaxf(peak, x); });
    peak = across_block<FILTER_THREADS>(peak, Max());
    const float sharpness = fminf(1 / sample.temperature, 1e30f);
    const auto odds = [&](float x) {
      return rank_of(x) >= floor ? __expf((x - peak) * sharpness) : 0;
    };
    each_logit(logits, vocabulary, threadIdx.x, FILTER_THREADS,
               [&](int, float x) { total += odds(x); });
    constexpr float CERTAIN = 0x1p31f;
    const float unit = CERTAIN / across_block<FILTER_THREADS>(total, Sum());
    const u32 needed = max(1u, __float2uint_ru(sample.top_p * CERTAIN));
    floor = max(floor, cut(logits, vocabulary, needed,
                           [&](float x) { return __float2uint_rn(odds(x) * unit); }));
  }
  if (threadIdx.x == 0) floors[blockIdx.x] = floor, choices[blockIdx.x] = 0;
}

// Takes the largest kept logit after noise. Several blocks share a sample.
KERNEL(DRAW_THREADS)
draw(const u32* floors, u64* choices, const float* logits, int stride, int vocabulary,
     const Sample* samples) {
  const Sample sample = samples[blockIdx.x];
  await_previous();
  const u32 floor = floors[blockIdx.x];
  const u64 seed = mix(sample.seed);
  u64 best = 0;
  each_logit(logits + (u64)blockIdx.x * stride, vocabulary, blockIdx.y * DRAW_THREADS + threadIdx.x,
             gridDim.y * DRAW_THREADS, [&](int token, float x) {
               if (rank_of(x) < floor) return;
               if (sample.temperature > 0) {
                 const u64 bits = mix(seed + ((u64)sample.position << 32 | token) * GOLDEN);
                 x = x / sample.temperature - logf(-logf(uniform(bits)));
               }
               best = Max()(best, (u64)rank_of(x) << 32 | ~(u32)token);
             });
  best = across_block<DRAW_THREADS>(best, Max());
  if (threadIdx.x == 0) atomicMax(choices + blockIdx.x, best);
}
