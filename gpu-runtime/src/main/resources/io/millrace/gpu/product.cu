// out = in * transpose(weight) for a few rows, where outputs are a multiple of 16 and inputs of 64.
// Bound by memory: each weight is read once, straight into a tensor core's registers. Unlike a
// library's product, it keeps memory busy while the small kernels around it run.
#include "numbers.cuh"

#ifndef WARPS_
#define WARPS_ 8
#endif
#ifndef DEPTH_
#define DEPTH_ 2
#endif
#ifndef HINT
#define HINT 0
#endif
#ifndef LATE
#define LATE 0
#endif
constexpr int WARPS = WARPS_;
constexpr int THREADS = WARPS * 32;
constexpr int OUTPUTS = 16;  // Of a block, whose warps share out the inputs.
constexpr int SPAN = 64;     // The inputs that a warp takes at a time.
constexpr int DEPTH = DEPTH_;  // The spans that a warp has in flight.
constexpr int PREFETCH_BYTES = 4096;

INLINE uint4 load_once(const bf16* from) {
  uint4 bits;
#if HINT == 0
  asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "l"(from));
#elif HINT == 1
  asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "l"(from));
#else
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
  asm volatile("ld.global.L1::no_allocate.L2::cache_hint.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "l"(from), "l"(policy));
#endif
  return bits;
}

// A sum does not depend on the order of its terms, so a lane gives mma eight neighbouring inputs
// of both operands in place of the scattered ones that its layout names.
template <int OCTETS, typename Out>
INLINE void product(Out* out, const bf16* in, const bf16* weight, int rows, int inputs,
                    const char* next, int next_bytes, int own) {
  constexpr int ROUND = WARPS * SPAN;
  const int warp = threadIdx.x / 32, line = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  const bf16* weights = weight + (u64)(blockIdx.x * OUTPUTS + line) * inputs + quarter * 8;
  uint4 w[DEPTH][2][2], x[DEPTH][2][OCTETS] = {};
  const auto load_weights = [&](int slot, int k) {
    if (k >= inputs) return;
    UNROLLED for (int half = 0; half < 2; half++) {
      w[slot][half][0] = load_once(weights + k + half * 32);
      w[slot][half][1] = load_once(weights + 8 * inputs + k + half * 32);
    }
  };
  const auto load_rows = [&](int slot, int k) {
    UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
      const int row = octet * 8 + line;
      if (k >= inputs || row >= rows) continue;
      UNROLLED for (int half = 0; half < 2; half++) {
        x[slot][half][octet] = *(const uint4*)(in + row * inputs + k + half * 32 + quarter * 8);
      }
    }
  };

  if (!LATE) release_next();
  UNROLLED for (int slot = 0; slot < DEPTH; slot++) load_weights(slot, slot * ROUND + warp * SPAN);
  if (own && threadIdx.x < OUTPUTS && blockIdx.x < 528 && inputs > DEPTH * ROUND) {
    prefetch(weight + (u64)(blockIdx.x * OUTPUTS + threadIdx.x) * inputs + DEPTH * ROUND,
             min(own, 2 * (inputs - DEPTH * ROUND)));
  }
  await_previous();
  if (LATE == 1) release_next();
  UNROLLED for (int slot = 0; slot < DEPTH; slot++) load_rows(slot, slot * ROUND + warp * SPAN);
  float sums[OCTETS][4] = {};
  for (int first = warp * SPAN; first < inputs; first += DEPTH * ROUND) {
    UNROLLED for (int slot = 0; slot < DEPTH; slot++) {
      const int k = first + slot * ROUND;
      if (k >= inputs) break;
      UNROLLED for (int half = 0; half < 2; half++) {
        const uint4 upper = w[slot][half][0], lower = w[slot][half][1];
        UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
          const uint4 row = x[slot][half][octet];
          mma(sums[octet], {upper.x, lower.x, upper.y, lower.y}, row.x, row.y);
          mma(sums[octet], {upper.z, lower.z, upper.w, lower.w}, row.z, row.w);
        }
      }
      load_weights(slot, k + DEPTH * ROUND);
      load_rows(slot, k + DEPTH * ROUND);
    }
  }
  if (LATE == 2) release_next();

  // The last blocks to run fetch the start of the next product's weights.
  const u64 ahead = ((u64)(gridDim.x - 1 - blockIdx.x) + threadIdx.x * 256) * PREFETCH_BYTES;
  if (gridDim.x - blockIdx.x <= 256 && ahead + PREFETCH_BYTES <= next_bytes) {
    prefetch(next + ahead, PREFETCH_BYTES);
  }

  __shared__ float of_warp[WARPS][OCTETS * 8][OUTPUTS];
  UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
    UNROLLED for (int i = 0; i < 4; i++) {
      of_warp[warp][octet * 8 + quarter * 2 + i % 2][line + i / 2 * 8] = sums[octet][i];
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < rows * OUTPUTS; i += THREADS) {
    const int row = i / OUTPUTS, output = i % OUTPUTS;
    float sum = 0;
    UNROLLED for (int part = 0; part < WARPS; part++) sum += of_warp[part][row][output];
    store(out + (row * gridDim.x + blockIdx.x) * OUTPUTS + output, sum);
  }
}

#define PRODUCT(name, OCTETS, Out)                                                              \
  KERNEL(THREADS)                                                                               \
  name(Out* out, const bf16* in, const bf16* weight, int rows, int inputs, const char* next,    \
       int next_bytes, int own) {                                                               \
    product<OCTETS>(out, in, weight, rows, inputs, next, next_bytes, own);                      \
  }

PRODUCT(product_8_bf16, 1, bf16)
PRODUCT(product_8_f32, 1, float)
PRODUCT(product_16_bf16, 2, bf16)
PRODUCT(product_16_f32, 2, float)
