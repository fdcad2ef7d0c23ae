// out = in * transpose(weight) for a few rows, where outputs are a multiple of 16 and inputs of 64.
// Bound by memory: each weight is read once, straight into a tensor core's registers. Unlike a
// library's product, it keeps memory busy while the small kernels around it run.
// FP8 weights are widened on the way, so rows stay in 16 bits and need no scale. Widening to
// float16 takes a quarter of the instructions that bf16 does.
#include "fp8.cuh"

constexpr int OUTPUTS = 16;  // Of a block, whose warps share out the inputs.
constexpr int PREFETCH_BLOCKS = 256;
constexpr int PREFETCH_BYTES = 4096;

// Only bf16 can take a scale as it is widened.
INLINE u32 pair_of(bf16, u32 four, int second, u32 factor) {
  return bf16_pair(four, second, factor);
}
INLINE u32 pair_of(f16, u32 four, int second, u32) { return f16_pair(four, second); }

// Eight of a lane's weights in 16 bits: all that it loaded, or the given half of those in FP8.
template <typename In, typename Weight>
INLINE uint4 eight_of(uint4 loaded, int part, u32 factor) {
  if (sizeof(Weight) == 2) return loaded;
  const u32 a = part ? loaded.z : loaded.x, b = part ? loaded.w : loaded.y;
  return {pair_of(In{}, a, 0, factor), pair_of(In{}, a, 1, factor), pair_of(In{}, b, 0, factor),
          pair_of(In{}, b, 1, factor)};
}

// A warp has DEPTH spans in flight. In FP8 a scale is for an output, or with BY_BLOCKS for 16
// outputs by 64 inputs.
//
// A sum does not depend on the order of its terms, so a lane gives mma eight neighbouring inputs
// of both operands in place of the scattered ones that its layout names.
template <int OCTETS, int WARPS, int DEPTH, bool BY_BLOCKS, typename In, typename Weight,
          typename Out>
INLINE void product(Out* out, const In* in, const Weight* weight, const float* scales, int rows,
                    int inputs, const char* next, int next_bytes) {
  constexpr int PARTS = 2 / sizeof(Weight);  // How many times eight weights a load brings.
  constexpr int SPAN = 64 * PARTS;           // The inputs that a warp takes at a time.
  constexpr int ROUND = WARPS * SPAN;
  const int warp = threadIdx.x / 32, line = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  const Weight* weights =
      weight + (u64)(blockIdx.x * OUTPUTS + line) * inputs + quarter * 8 * PARTS;
  const float scale =
      PARTS == 2 && !BY_BLOCKS ? scales[blockIdx.x * OUTPUTS + threadIdx.x % OUTPUTS] : 1;
  uint4 w[DEPTH][2][2], x[DEPTH][2][OCTETS][PARTS] = {};
  float block_scales[DEPTH][2];
  const auto within = [&](int k, int half) { return k + half * (SPAN - 64) < inputs; };
  const auto load_weights = [&](int slot, int k) {
    UNROLLED for (int half = 0; half < 2; half++) {
      if (!within(k, half)) continue;
      w[slot][half][0] = load_once(weights + k + half * SPAN / 2);
      w[slot][half][1] = load_once(weights + 8 * inputs + k + half * SPAN / 2);
      if (BY_BLOCKS) block_scales[slot][half] = scales[blockIdx.x * (inputs / 64) + k / 64 + half];
    }
  };
  const auto load_rows = [&](int slot, int k) {
    UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
      const int row = octet * 8 + line;
      UNROLLED for (int half = 0; half < 2; half++) {
        if (!within(k, half) || row >= rows) continue;
        const uint4* from =
            (const uint4*)(in + row * inputs + k + half * SPAN / 2) + quarter * PARTS;
        UNROLLED for (int part = 0; part < PARTS; part++) x[slot][half][octet][part] = from[part];
      }
    }
  };

  UNROLLED for (int slot = 0; slot < DEPTH; slot++) load_weights(slot, slot * ROUND + warp * SPAN);
  await_previous();
  UNROLLED for (int slot = 0; slot < DEPTH; slot++) load_rows(slot, slot * ROUND + warp * SPAN);
  float sums[OCTETS][4] = {};
  for (int first = warp * SPAN; first < inputs; first += DEPTH * ROUND) {
    UNROLLED for (int slot = 0; slot < DEPTH; slot++) {
      const int k = first + slot * ROUND;
      if (k >= inputs) break;
      UNROLLED for (int half = 0; half < 2; half++) {
        if (!within(k, half)) continue;
        const u32 factor = BY_BLOCKS ? factor_of(block_scales[slot][half]) : UNSCALED;
        UNROLLED for (int part = 0; part < PARTS; part++) {
          const uint4 upper = eight_of<In, Weight>(w[slot][half][0], part, factor);
          const uint4 lower = eight_of<In, Weight>(w[slot][half][1], part, factor);
          UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
            const uint4 row = x[slot][half][octet][part];
            mma<In>(sums[octet], {upper.x, lower.x, upper.y, lower.y}, row.x, row.y);
            mma<In>(sums[octet], {upper.z, lower.z, upper.w, lower.w}, row.z, row.w);
          }
        }
      }
      load_weights(slot, k + DEPTH * ROUND);
      load_rows(slot, k + DEPTH * ROUND);
    }
  }
  release_next();  // Any sooner, and waiting blocks would crowd out working ones.

  // The last blocks to run fetch the start of the next product's weights.
  const int from_end = gridDim.x - 1 - blockIdx.x;
  const int ahead = (threadIdx.x * PREFETCH_BLOCKS + from_end) * PREFETCH_BYTES;
  if (from_end < PREFETCH_BLOCKS && ahead + PREFETCH_BYTES <= next_bytes) {
    prefetch(next + ahead, PREFETCH_BYTES);
  }

  __shared__ float of_warp[WARPS][OCTETS * 8][OUTPUTS];
  UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
    UNROLLED for (int i = 0; i < 4; i++) {
      of_warp[warp][octet * 8 + quarter * 2 + i % 2][line + i / 2 * 8] = sums[octet][i];
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < rows * OUTPUTS; i += WARPS * 32) {
    const int row = i / OUTPUTS, output = i % OUTPUTS;
    float sum = 0;
    UNROLLED for (int part = 0; part < WARPS; part++) sum += of_warp[part][row][output];
    store(out + (row * gridDim.x + blockIdx.x) * OUTPUTS + output, sum * scale);
  }
}

// Some need telling to leave registers for a second block.
#define PRODUCT(ROWS, name, Weight, In, Out, WARPS, DEPTH, BY_BLOCKS)                        \
  KERNEL(WARPS * 32, WARPS == 16 || sizeof(Weight) == 1 ? 2 : 0)                             \
  product_##ROWS##_##name(Out* out, const In* in, const Weight* weight, const float* scales, \
                          int rows, int inputs, const char* next, int next_bytes) {          \
    product<ROWS / 8, WARPS, DEPTH, BY_BLOCKS>(out, in, weight, scales, rows, inputs, next,  \
                                               next_bytes);                                  \
  }

PRODUCT(8, bf16_bf16, bf16, bf16, bf16, 8, 2, false)
PRODUCT(16, bf16_bf16, bf16, bf16, bf16, 8, 2, false)
PRODUCT(8, fp8_bf16, fp8, bf16, bf16, 16, 1, false)
PRODUCT(16, fp8_bf16, fp8, bf16, bf16, 8, 2, false)
PRODUCT(8, blocks_bf16, fp8, bf16, bf16, 16, 1, true)
PRODUCT(16, blocks_bf16, fp8, bf16, bf16, 8, 2, true)
PRODUCT(8, fp8_f16, fp8, f16, bf16, 16, 1, false)
PRODUCT(16, fp8_f16, fp8, f16, bf16, 8, 2, false)
PRODUCT(8, f16_f16, f16, f16, float, 16, 1, false)
PRODUCT(16, f16_f16, f16, f16, float, 8, 2, false)

// A router's matrix stays in L2, so every 8 rows can have blocks of their own. Bound by latency.
KERNEL(16 * 32)
router_product(float* out, const bf16* in, const bf16* weight, int rows, int inputs) {
  const int first = blockIdx.y * 8;
  product<1, 16, 2, false>(out + first * gridDim.x * OUTPUTS, in + first * inputs, weight, nullptr,
                           min(8, rows - first), inputs, nullptr, 0);
}
