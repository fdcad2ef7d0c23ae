// out = in * transpose(weight), where each row takes one matrix of a stack: that of an expert, of a
// head, or the only one. Outputs and inputs are multiples of 16. A block takes a tile of one
// matrix's rows. Small tiles are bound by memory, and large ones by arithmetic.
// FP8 weights are scaled as they are widened to bf16, so rows are always in bf16.
#include "copies.cuh"
#include "fp8.cuh"
#include "groups.cuh"

constexpr int THREADS = 128;
constexpr int LINE_BYTES = 128;  // What a stage has of each row of weights.
constexpr int LINES_AT_ONCE = THREADS * 16 / LINE_BYTES;

// The row of the stack that is one of a block's lines. Those past the end repeat the last.
template <int LINES>
INLINE int weight_row(const Problem& p, int group, int line) {
  const int each = LINES / p.parts();
  const int output = min((int)blockIdx.x * each + line % each, p.outputs - 1);
  return (group * p.parts() + line / each) * p.outputs + output;
}

// Where a line has a chunk of 16 bytes, so that eight lanes share no bank. With bf16 weights they
// read one chunk of eight lines, and with FP8 four chunks of two, side by side or every other one.
template <typename Weight>
INLINE int swizzled(int line, int chunk) {
  return (chunk ^ (sizeof(Weight) == 2 ? line % 8 : line % 2 * 5)) * 16;
}

// A warp multiplies its bands of 16 lines by its octets of rows, over the 64 inputs of a stage.
template <int BANDS, int OCTETS>
INLINE void multiply_bf16(float (&sums)[BANDS][OCTETS][4], u32 weights, u32 rows) {
  const int lane = threadIdx.x % 32;
  UNROLLED for (int half = 0; half < 2; half++) {
    u32 w[BANDS][2][4];
    UNROLLED for (int i = 0; i < 2 * BANDS; i++) {
      const int line = i / 2 * 16 + lane % 16, chunk = half * 4 + i % 2 * 2 + lane / 16;
      load_matrices(w[i / 2][i % 2], weights + line * LINE_BYTES + swizzled<bf16>(lane, chunk));
    }
    UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
      const int row = octet * 8 + lane % 8;
      u32 x[4];
      load_matrices(x, rows + row * LINE_BYTES + swizzled<bf16>(lane, half * 4 + lane / 8));
      UNROLLED for (int i = 0; i < 2; i++) {
        UNROLLED for (int band = 0; band < BANDS; band++) {
          mma(sums[band][octet], w[band][i], x[2 * i], x[2 * i + 1]);
        }
      }
    }
  }
}

// The same over 128 inputs. As in product.cu, a lane gives mma neighbouring inputs of both
// operands. A band's two factors are for the halves of the stage, or else for its upper and lower
// lines.
template <int BANDS, int OCTETS>
INLINE void multiply_fp8(float (&sums)[BANDS][OCTETS][4], const char* weights, const char* rows,
                         const u32 (&factors)[BANDS][2], bool by_halves) {
  const int line = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  UNROLLED for (int pass = 0; pass < 4; pass++) {
    const int half = pass / 2, part = pass % 2, chunk = half * 4 + quarter;
    u32 w[BANDS][2][4];
    UNROLLED for (int i = 0; i < 2 * BANDS; i++) {
      const int band = i / 2, lower = i % 2;
      const uint4 bits =
          *(const uint4*)(weights + (i * 8 + line) * LINE_BYTES + swizzled<fp8>(line, chunk));
      const u32 factor = by_halves ? factors[band][half] : factors[band][lower];
      UNROLLED for (int second = 0; second < 2; second++) {
        w[band][0][lower + 2 * second] = bf16_pair(part ? bits.z : bits.x, second, factor);
        w[band][1][lower + 2 * second] = bf16_pair(part ? bits.w : bits.y, second, factor);
      }
    }
    UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
      const uint4 x = *(const uint4*)(rows + (octet * 8 + line) * 2 * LINE_BYTES +
                                      swizzled<fp8>(line, chunk * 2 + part));
      UNROLLED for (int band = 0; band < BANDS; band++) {
        mma(sums[band][octet], w[band][0], x.x, x.y);
        mma(sums[band][octet], w[band][1], x.z, x.w);
      }
    }
  }
}

template <int LINES>
INLINE void write_results(const Problem& p, const Run& run, const float (*sums)[LINES + 4]) {
  const int each = LINES / p.parts();
  for (int i = threadIdx.x * 8; i < run.count * each; i += THREADS * 8) {
    const int row = i / each, line = i % each, output = blockIdx.x * each + line;
    if (output >= p.outputs) continue;
    Eight x = load(&sums[row][line]);
    if (p.ending == GATED) {
      UNROLLED for (float& value : x.at) value = silu(value);
      x *= load(&sums[row][each + line]);
    }
    const u64 place = (u64)p.slot(run, row) * p.out_pitch + output;
    if (p.ending == FLOATS) {
      store((float*)p.out + place, x);
    } else {
      store((bf16*)p.out + place, x);
    }
  }
}

template <int ROWS, int LINES, int SHARED_BYTES, typename Weight>
INLINE void grouped_product(const Problem& p) {
  constexpr int PARTS = 2 / sizeof(Weight), SPAN = 64 * PARTS;  // A stage's inputs.
  constexpr int ROW_BYTES = PARTS * LINE_BYTES, WEIGHT_BYTES = LINES * LINE_BYTES;
  constexpr int STAGE_BYTES = WEIGHT_BYTES + ROWS * ROW_BYTES, STAGES = SHARED_BYTES / STAGE_BYTES;
  constexpr int ROW_WARPS = ROWS == 16 ? 1 : 2;
  constexpr int OCTETS = ROWS / ROW_WARPS / 8, BANDS = LINES * ROW_WARPS / 4 / 16;  // Of a warp.
  extern __shared__ __align__(128) char shared[];
  release_next();
  await_previous();
  const Run run = p.run(blockIdx.y, ROWS);
  if (run.count == 0) return;

  const int own_line = threadIdx.x / 8, own_chunk = threadIdx.x % 8;
  u32 weights_from[LINES / LINES_AT_ONCE], rows_from[ROWS / LINES_AT_ONCE];  // In chunks.
  UNROLLED for (int i = 0; i < LINES / LINES_AT_ONCE; i++) {
    const u32 row = weight_row<LINES>(p, run.group, i * LINES_AT_ONCE + own_line);
    weights_from[i] = row * (p.inputs / (8 * PARTS));
  }
  UNROLLED for (int i = 0; i < ROWS / LINES_AT_ONCE; i++) {
    const u32 slot = p.slot(run, min(i * LINES_AT_ONCE + own_line, run.count - 1));
    rows_from[i] = slot / p.in_share * (p.in_pitch / 8);
  }
  const auto fetch = [&](int step) {
    if (step * SPAN < p.inputs) {
      const u32 stage = shared_address(shared) + step % STAGES * STAGE_BYTES;
      const int along = step * 8 + own_chunk;
      UNROLLED for (int i = 0; i < LINES / LINES_AT_ONCE; i++) {
        const int line = i * LINES_AT_ONCE + own_line;
        copy_or_zero(stage + line * LINE_BYTES + swizzled<Weight>(line, own_chunk),
                     p.weight + (u64)(weights_from[i] + along) * 16, along * 8 * PARTS < p.inputs);
      }
      UNROLLED for (int i = 0; i < ROWS / LINES_AT_ONCE; i++) {
        UNROLLED for (int part = 0; part < PARTS; part++) {
          const int row = i * LINES_AT_ONCE + own_line, chunk = part * 8 + own_chunk;
          const int along = step * 8 * PARTS + chunk;
          copy_or_zero(stage + WEIGHT_BYTES + row * ROW_BYTES + swizzled<Weight>(row, chunk),
                       p.in + (u64)(rows_from[i] + along) * 16,
                       row < run.count && along * 8 < p.inputs);
        }
      }
    }
    commit_copies();
  };
  UNROLLED for (int step = 0; step < STAGES - 1; step++) fetch(step);

  const int warp = threadIdx.x / 32, line = threadIdx.x % 32 / 4, quarter = threadIdx.x % 4;
  const int first_row = warp % ROW_WARPS * OCTETS * 8;
  const int first_line = warp / ROW_WARPS * BANDS * 16;
  // With scales by blocks, a band has one for each half of a stage, which is fetched a step ahead.
  // Otherwise its upper and lower lines have one each.
  u32 scales_from[BANDS];
  float scales[BANDS][2];
  const auto fetch_scales = [&](int step) {
    UNROLLED for (int i = 0; i < 2 * BANDS; i++) {
      const int along = p.scale_pitch ? min(2 * step + i % 2, p.scale_pitch - 1) : i % 2 * 8 + line;
      scales[i / 2][i % 2] = p.scales[scales_from[i / 2] + along];
    }
  };
  if constexpr (PARTS == 2) {
    UNROLLED for (int band = 0; band < BANDS; band++) {
      const int row = weight_row<LINES>(p, run.group, first_line + band * 16);
      scales_from[band] = row / 16 * (p.scale_pitch ? p.scale_pitch : 16);
    }
    fetch_scales(0);
  }

  float sums[BANDS][OCTETS][4] = {};
  for (int step = 0; step * SPAN < p.inputs; step++) {
    await_copies<STAGES - 2>();
    __syncthreads();
    fetch(step + STAGES - 1);
    if (first_row >= run.count) continue;
    const char* stage = shared + step % STAGES * STAGE_BYTES;
    const char* weights = stage + first_line * LINE_BYTES;
    const char* rows = stage + WEIGHT_BYTES + first_row * ROW_BYTES;
    if constexpr (PARTS == 1) {
      multiply_bf16(sums, shared_address(weights), shared_address(rows));
    } else {
      u32 factors[BANDS][2];
      UNROLLED for (int i = 0; i < 2 * BANDS; i++) {
        factors[i / 2][i % 2] = factor_of(scales[i / 2][i % 2]);
      }
      if (p.scale_pitch) fetch_scales(step + 1);
      multiply_fp8(sums, weights, rows, factors, p.scale_pitch);
    }
  }

  static_assert(ROWS * (LINES + 4) * sizeof(float) <= SHARED_BYTES);
  const auto results = (float (*)[LINES + 4]) shared;
  __syncthreads();
  UNROLLED for (int band = 0; band < BANDS; band++) {
    UNROLLED for (int octet = 0; octet < OCTETS; octet++) {
      UNROLLED for (int i = 0; i < 4; i++) {
        const int row = first_row + octet * 8 + quarter * 2 + i % 2;
        results[row][first_line + band * 16 + i / 2 * 8 + line] = sums[band][octet][i];
      }
    }
  }
  __syncthreads();
  write_results<LINES>(p, run, results);
}

#define GROUPED_PRODUCT(ROWS, LINES, KIB, Weight)              \
  KERNEL(THREADS, 2)                                           \
  grouped_product_##ROWS##_##Weight(PROBLEM_PARAMETERS) {      \
    grouped_product<ROWS, LINES, KIB * 1024, Weight>(PROBLEM); \
  }

// The sizes of GroupedProducts.Tiling.
GROUPED_PRODUCT(16, 64, 72, bf16)
GROUPED_PRODUCT(64, 64, 96, bf16)
GROUPED_PRODUCT(128, 128, 96, bf16)
GROUPED_PRODUCT(16, 64, 72, fp8)
GROUPED_PRODUCT(64, 64, 96, fp8)
GROUPED_PRODUCT(128, 128, 96, fp8)
