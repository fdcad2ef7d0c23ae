// out = in * transpose(weight) for a few rows, where outputs are a multiple of 16 and inputs of 64.
// Bound by memory: each weight is read once, straight into a tensor core's registers. Unlike a
// library's product, it keeps memory busy while the small kernels around it run.
#include "numbers.cuh"

constexpr int WARPS = 8;
constexpr int THREADS = WARPS * 32;
constexpr int OUTPUTS = 16;  // Of a block, whose warps share out the inputs.
constexpr int SPAN = 64;     // The inputs that a warp takes at a time.
constexpr int DEPTH = 2;     // The spans that a warp has in flight.
constexpr int PREFETCH_BLOCKS = 256;
constexpr int PREFETCH_BYTES = 4096;

// Not ld.global.nc, which the assembler would move below await_previous().
INLINE uint4 load_once(const void* from) {
  uint4 bits;
  asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(bits.x), "=r"(bits.y), "=r"(bits.z), "=r"(bits.w)
               : "l"(from));
  return bits;
}

// A sum does not depend on the order of its terms, so a lane gives mma eight neighbouring inputs
// of both operands in place of the scattered ones that its layout names.
template <int OCTETS, typename In, typename Out>
INLINE void product(Out* out, const In* in, const In* weight, int rows, int inputs,
                    const char* next, int next_bytes) {
  constexpr int ROUND = WARPS * SPAN;
  const int warp = threadIdx.x / 32, line = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  const In* weights = weight + (u64)(blockIdx.x * OUTPUTS + line) * inputs + quarter * 8;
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

  UNROLLED for (int slot = 0; slot < DEPTH; slot++) load_weights(slot, slot * ROUND + warp * SPAN);
  await_previous();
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
          mma<In>(sums[octet], {upper.x, lower.x, upper.y, lower.y}, row.x, row.y);
          mma<In>(sums[octet], {upper.z, lower.z, upper.w, lower.w}, row.z, row.w);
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
  for (int i = threadIdx.x; i < rows * OUTPUTS; i += THREADS) {
    const int row = i / OUTPUTS, output = i % OUTPUTS;
    float sum = 0;
    UNROLLED for (int part = 0; part < WARPS; part++) sum += of_warp[part][row][output];
    store(out + (row * gridDim.x + blockIdx.x) * OUTPUTS + output, sum);
  }
}

#define PRODUCT(name, OCTETS, In, Out)                                                   \
  KERNEL(THREADS)                                                                        \
  name(Out* out, const In* in, const In* weight, int rows, int inputs, const char* next, \
       int next_bytes) {                                                                 \
    product<OCTETS>(out, in, weight, rows, inputs, next, next_bytes);                    \
  }

PRODUCT(product_8_bf16, 1, bf16, bf16)
PRODUCT(product_16_bf16, 2, bf16, bf16)
PRODUCT(product_8_f16, 1, f16, float)
PRODUCT(product_16_f16, 2, f16, float)
