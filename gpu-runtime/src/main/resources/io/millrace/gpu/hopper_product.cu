// The product of grouped_product.cu for many rows, on Hopper. A row of weights is a multiple of 128
// bytes. A block takes 128 rows by 256 lines of weights, one such piece after another. Four warps
// fetch, and two groups of four multiply 64 rows each. Bound by arithmetic once a matrix has a few
// hundred rows, and before that by memory.
// With FP8 weights the rows are in FP8 too, with a scale for every 128 numbers.
// Where pieces are too few for the device, each row of the grid takes a share of the inputs and
// writes a whole matrix of partial sums, for add_partials.
#include "groups.cuh"
#include "hopper.cuh"

constexpr int ROWS = 128;
constexpr int HALF_LINES = 128;  // In a gated matrix, the first half of a piece's lines is gates.
constexpr int HALF_OCTETS = HALF_LINES / 8;
constexpr int BANDS = 2 * HALF_LINES / 16;  // Lines that share a scale.
constexpr int STAGES = 4;
constexpr int PLAIN_THREADS = 256;  // Of the kernels before and after a product.

// Blocks that run together take this many tiles of rows, so that L2 serves both rows and weights.
constexpr int TILES_AT_ONCE = 8;

using Sums = float[2 * HALF_OCTETS][4];

struct alignas(1024) Stage {
  char weights[2][HALF_LINES * LINE_BYTES];
  char rows[ROWS * LINE_BYTES];
  float row_scales[ROWS];
  float4 band_scales[BANDS / 4];
  Barrier filled, drained;
};

// Steps count from a block's start.
struct Pipeline {
  Stage stages[STAGES];

  INLINE Stage& acquire(u32 step) {
    stages[step % STAGES].filled.await(step / STAGES);
    publish_shared();
    return stages[step % STAGES];
  }

  INLINE void release(u32 step) {
    __syncwarp();
    if (threadIdx.x % 32 == 0) stages[step % STAGES].drained.arrive();
  }
};

struct Piece {
  Run run;
  int first_output;

  // The row of the stack at which a half starts. Past a matrix's end, sums are made and dropped.
  INLINE int line(const Problem& p, int half) const {
    return run.group * p.parts() * p.outputs + first_output +
           half * (p.ending == GATED ? p.outputs : HALF_LINES);
  }

  INLINE int line_within(const Problem& p, int half, int offset) const {
    return min(line(p, half) + offset, p.groups * p.parts() * p.outputs - 2);
  }
};

template <typename Visit>
INLINE void each_piece(const Problem& p, int tiles, int steps, Visit visit) {
  const int each = 2 * HALF_LINES / p.parts(), across = (p.outputs + each - 1) / each;
  u32 done = 0;
  for (int item = blockIdx.x; item < tiles * across; item += gridDim.x) {
    const int first_tile = item / (TILES_AT_ONCE * across) * TILES_AT_ONCE;
    const int height = min(TILES_AT_ONCE, tiles - first_tile), place = item - first_tile * across;
    const Run run = p.run(first_tile + place % height, ROWS);
    if (run.count == 0) continue;
    visit(Piece{run, place / height * each}, done);
    done += steps;
  }
}

// Rows past a run's end keep what the stage held, since no other row depends on them.
template <typename Weight>
INLINE void fetch(Pipeline& pipeline, const TensorMap& weights, const Problem& p,
                  const float* in_scales, const Piece& piece, int first_step, int steps, u32 done) {
  constexpr int SPACING = GROUP_THREADS / 8;
  const int thread = threadIdx.x, row = thread / 8, chunk = thread % 8, count = piece.run.count;
  const auto source = [&](int row) {
    return (u32)p.slot(piece.run, min(row, count - 1)) / p.in_share;
  };
  u32 from[ROWS / SPACING];  // In chunks.
  UNROLLED for (int i = 0; i < ROWS / SPACING; i++) {
    from[i] = source(row + i * SPACING) * (p.in_pitch * (int)sizeof(Weight) / 16) + chunk;
  }
  const u32 row_scales = sizeof(Weight) == 1 ? source(thread) * (p.inputs / LINE_BYTES) : 0;
  const u32 band_scales = piece.line_within(p, thread / 8 % 2, chunk * 16) / 16 * p.scale_pitch;
  for (int step = first_step; step < first_step + steps; step++, done++) {
    Stage& stage = pipeline.stages[done % STAGES];
    stage.drained.await(done / STAGES - 1);
    if (thread == 0) {
      stage.filled.expect(sizeof stage.weights);
      UNROLLED for (int half = 0; half < 2; half++) {
        stage.filled.copy(stage.weights[half], weights, step * LINE_BYTES, piece.line(p, half));
      }
    }
    const u32 to = shared_address(stage.rows) + chunk_offset(row, chunk, 0);
    UNROLLED for (int i = 0; i < ROWS / SPACING; i++) {
      if (row + i * SPACING >= count) continue;
      copy_or_zero(to + i * SPACING * LINE_BYTES, p.in + (u64)(from[i] + step * 8) * 16, true);
    }
    if constexpr (sizeof(Weight) == 1) {
      if (thread < count) copy_float(&stage.row_scales[thread], in_scales + row_scales + step);
      // A checkpoint's blocks are 128 wide, so a stage's two scales are equal.
      if (thread < BANDS && p.scale_pitch) {
        copy_float((float*)stage.band_scales + thread, p.scales + band_scales + 2 * step);
      }
    }
    stage.filled.arrive_after_copies();
  }
}

INLINE u64 rows_of(const Stage& stage, int group) {
  return describe(shared_address(stage.rows) + group * 64 * LINE_BYTES, 16);
}

INLINE void multiply(bf16, Sums& sums, Pipeline& pipeline, int group, int, int steps, u32 done) {
  for (int step = 0; step < steps; step++) {
    const Stage& stage = pipeline.acquire(done + step);
    const u64 rows = rows_of(stage, group), weights = describe(shared_address(stage.weights), 16);
    pin(sums);
    begin_products();
    UNROLLED for (int k = 0; k < 4; k++) wgmma_bf16(sums, rows + 2 * k, weights + 2 * k, step + k);
    commit_products();
    await_products<1>(sums);
    if (step > 0) pipeline.release(done + step - 1);
  }
  await_products<0>(sums);
  pipeline.release(done + steps - 1);
}

// Each stage's sums are scaled and added in float32. Meanwhile the other group has the tensor
// cores.
INLINE void multiply(fp8, Sums& sums, Pipeline& pipeline, int group, int row, int steps, u32 done) {
  UNROLLED for (auto& octet : sums) UNROLLED for (float& sum : octet) sum = 0;
  float terms[HALF_OCTETS][4];
  for (int step = 0; step < steps; step++) {
    const Stage& stage = pipeline.acquire(done + step);
    const float of_row[2] = {stage.row_scales[row], stage.row_scales[row + 8]};
    UNROLLED for (int half = 0; half < 2; half++) {
      const u64 rows = rows_of(stage, group);
      const u64 weights = describe(shared_address(stage.weights[half]), 16);
      pin(terms);
      begin_products();
      UNROLLED for (int k = 0; k < 4; k++) wgmma_fp8(terms, rows + 2 * k, weights + 2 * k, k > 0);
      commit_products();
      const Eight of_band = load((const float*)&stage.band_scales[2 * half]);
      await_products<0>(terms);
      if (half == 1) pipeline.release(done + step);
      UNROLLED for (int n = 0; n < HALF_OCTETS; n++) {
        UNROLLED for (int i = 0; i < 4; i++) {
          sums[half * HALF_OCTETS + n][i] += terms[n][i] * (of_row[i / 2] * of_band.at[n / 2]);
        }
      }
      pin(sums);
    }
  }
}

INLINE void scale_lines(Sums& sums, const Problem& p, const Piece& piece) {
  UNROLLED for (int n = 0; n < 2 * HALF_OCTETS; n++) {
    const int line =
        piece.line_within(p, n / HALF_OCTETS, n % HALF_OCTETS * 8 + threadIdx.x % 4 * 2);
    const float2 scales = *(const float2*)(p.scales + line);
    UNROLLED for (int i = 0; i < 4; i++) sums[n][i] *= i % 2 ? scales.y : scales.x;
  }
}

// Four lanes each have a pair of four octets, and end up with one whole octet each.
INLINE uint4 gather_octet(u32 (&pairs)[4]) {
  UNROLLED for (int bit = 1; bit <= 2; bit *= 2) {
    const bool upper = threadIdx.x & bit;
    UNROLLED for (int i = 0; i < 4; i++) {
      if (i & bit) continue;
      const u32 other = __shfl_xor_sync(ALL_LANES, upper ? pairs[i] : pairs[i + bit], bit);
      pairs[i] = upper ? other : pairs[i];
      pairs[i + bit] = upper ? pairs[i + bit] : other;
    }
  }
  return {pairs[0], pairs[1], pairs[2], pairs[3]};
}

// A slot of -1 is a row past the run's end.
INLINE void write(Sums& sums, const Problem& p, const Piece& piece, const int (&slots)[2]) {
  if (p.ending == GATED) {
    UNROLLED for (int n = 0; n < HALF_OCTETS; n++) {
      UNROLLED for (int i = 0; i < 4; i++) sums[n][i] = silu(sums[n][i]) * sums[HALF_OCTETS + n][i];
    }
  }
  const int first = piece.first_output + threadIdx.x % 4 * 8;
  UNROLLED for (int q = 0; q < 2; q++) {
    bf16* to = (bf16*)p.out + (u64)slots[q] * p.out_pitch + first;
    UNROLLED for (int n = 0; n < 2 * HALF_OCTETS; n += 4) {
      if (n == HALF_OCTETS && p.ending == GATED) break;
      u32 pairs[4];
      UNROLLED for (int i = 0; i < 4; i++) pairs[i] =
          pack(sums[n + i][2 * q], sums[n + i][2 * q + 1]);
      const uint4 octet = gather_octet(pairs);
      if (slots[q] >= 0 && first + n * 8 < p.outputs) *(uint4*)(to + n * 8) = octet;
    }
  }
}

template <typename Weight>
INLINE void product(const TensorMap& weights, const Problem& p, const float* in_scales, int tiles) {
  Pipeline& pipeline = aligned_shared<Pipeline>();
  const int role = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  const int all_steps = p.inputs * sizeof(Weight) / LINE_BYTES;
  const int first_step = all_steps * blockIdx.y / gridDim.y;
  const int steps = all_steps * (blockIdx.y + 1) / gridDim.y - first_step;
  release_next();
  if (threadIdx.x < STAGES) {
    Stage& stage = pipeline.stages[threadIdx.x];
    stage.filled.init(GROUP_THREADS + 1);
    stage.drained.init(2 * GROUP_THREADS / 32);
    UNROLLED for (float4& scales : stage.band_scales) scales = {1, 1, 1, 1};
    publish_shared();
  }
  __syncthreads();
  await_previous();

  if (role == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    each_piece(p, tiles, steps, [&](const Piece& piece, u32 done) {
      fetch<Weight>(pipeline, weights, p, in_scales, piece, first_step, steps, done);
    });
    commit_copies();
    await_copies<0>();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    const int group = role - 1,
              row = (threadIdx.x - GROUP_THREADS) / 32 * 16 + threadIdx.x % 32 / 4;
    each_piece(p, tiles, steps, [&](const Piece& piece, u32 done) {
      if (group * 64 >= piece.run.count) {
        for (int step = 0; step < steps; step++) {
          pipeline.acquire(done + step);
          pipeline.release(done + step);
        }
        return;
      }
      const auto slot = [&](int row) {
        return row < piece.run.count ? (int)blockIdx.y * p.rows + p.slot(piece.run, row) : -1;
      };
      const int slots[2] = {slot(row), slot(row + 8)};
      Sums sums;
      multiply(Weight{}, sums, pipeline, group, row, steps, done);
      if (sizeof(Weight) == 1 && !p.scale_pitch) scale_lines(sums, p, piece);
      write(sums, p, piece, slots);
    });
  }
}

#define HOPPER_PRODUCT(Weight)                                                           \
  KERNEL(3 * GROUP_THREADS, 1)                                                           \
  hopper_product_##Weight(const __grid_constant__ TensorMap weights, PROBLEM_PARAMETERS, \
                          const float* in_scales, int tiles) {                           \
    product<Weight>(weights, PROBLEM, in_scales, tiles);                                 \
  }

HOPPER_PRODUCT(bf16)
HOPPER_PRODUCT(fp8)

// Rounds `count` times 128 numbers, with a scale for each 128. Bound by memory.
KERNEL(PLAIN_THREADS) round_rows(fp8* out, float* scales, const bf16* in, u32 count) {
  const u64 first = ((u64)blockIdx.x * PLAIN_THREADS + threadIdx.x) * 8;
  const bool real = first / 128 < count;
  release_next();
  await_previous();
  const Eight x = real ? load(in + first) : Eight{};
  const float scale = scale_for(across_lanes<16>(largest_of(x, 0), Max()));
  if (!real) return;
  store(out + first, x * (1 / scale));
  if (first % 128 == 0) scales[first / 128] = scale;
}

// Adds up `shares` runs of `count` numbers, in a fixed order. They are still in L2.
KERNEL(PLAIN_THREADS) add_partials(bf16* out, const bf16* partials, int shares, int count) {
  const int first = (blockIdx.x * PLAIN_THREADS + threadIdx.x) * 8;
  release_next();
  await_previous();
  if (first >= count) return;
  Eight sum = {};
#pragma unroll 4
  for (int share = 0; share < shares; share++) sum += load(partials + share * count + first);
  store(out + first, sum);
}
