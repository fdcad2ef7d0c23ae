// The work between products, a block to a row. Widths are multiples of 8. All are bound by memory.
// The residual stream is float32, and each kernel adds the bias of the product before it. Where
// that was cuBLAS's of two FP8 matrices, it first applies their row_scales and column_scales. A
// kernel that writes FP8 gives each row its own scale, in out_scales.
#include "norm.cuh"
#include "step.cuh"

constexpr int THREADS = 256;
constexpr int STRIDE = THREADS * 8;
constexpr int NORM_THREADS = HIDDEN <= 4096 ? 256 : 512;

KERNEL(THREADS)
embed(float* residual, const Row* rows, const u64* choices, const f16* table,
      const float* positions, const bf16* features) {
  release_next();
  await_previous();
  const Row row = rows[blockIdx.x];
  const int token = row.token < 0 ? max(0, token_of(choices[-1 - row.token])) : row.token;
  for (int column = threadIdx.x * 8; column < HIDDEN; column += STRIDE) {
    Eight x = row.feature < 0 ? load(table + (u64)token * HIDDEN + column)
                              : load(features + (u64)row.feature * HIDDEN + column);
    if (positions) x += load(positions + (u64)row.position * HIDDEN + column);
    store(residual + (u64)blockIdx.x * HIDDEN + column, x);
  }
}

// If there are `samples`, the residual has only their rows.
KERNEL(THREADS)
add_features(float* residual, const Row* rows, const Sample* samples, const bf16* features) {
  release_next();
  const int feature = rows[samples ? samples[blockIdx.x].row : blockIdx.x].feature;
  await_previous();
  if (feature < 0) return;
  for (int column = threadIdx.x * 8; column < HIDDEN; column += STRIDE) {
    float* numbers = residual + (u64)blockIdx.x * HIDDEN + column;
    Eight x = load(numbers);
    x += load(features + (u64)feature * HIDDEN + column);
    store(numbers, x);
  }
}

// How many blocks a multiprocessor has registers for.
template <typename Out>
constexpr int NORM_BLOCKS = HIDDEN <= 4096                       ? 3
                            : HIDDEN <= 8192 && sizeof(Out) == 1 ? 2
                                                                 : 1;

#define ADD_NORM(Out)                                                                      \
  KERNEL(NORM_THREADS, NORM_BLOCKS<Out>)                                                   \
  add_norm_##Out(Out* out, float* out_scales, float* residual, const bf16* update,         \
                 const float* bias, const float* column_scales, const float* row_scales,   \
                 const float* scale, const float* shift, float epsilon) {                  \
    add_norm<HIDDEN, NORM_THREADS>(out, out_scales, residual, update, bias, column_scales, \
                                   row_scales, scale, shift, epsilon);                     \
  }

ADD_NORM(bf16)
ADD_NORM(f16)
ADD_NORM(fp8)

// f(in + bias) for a block's row. A gated row is twice as wide, and its second half multiplies the
// first.
struct Activation {
  const bf16* in;
  const float *bias, *column_scales, *row_scales;
  int width, gated, gelu;

  INLINE void fetch(uint4 (&sums)[2], int column) const {
    const bf16* row = in + (u64)blockIdx.x * width * (1 + gated);
    sums[0] = load_once(row + column);
    if (gated) sums[1] = load_once(row + width + column);
  }

  INLINE Eight finish(uint4 sums, int column) const {
    Eight x = unpack<bf16>(sums);
    if (column_scales) x *= load(column_scales + column) * row_scales[blockIdx.x];
    if (bias) x += load(bias + column);
    return x;
  }

  INLINE Eight apply(const uint4 (&sums)[2], int column) const {
    Eight x = finish(sums[0], column);
    UNROLLED for (float& value : x.at) {
      // Both functions are x * sigmoid(z), since 1 + tanh(y) = 2 * sigmoid(2y).
      const float z = gelu ? 1.5957691216f * value * (1 + 0.044715f * value * value) : value;
      value = __fdividef(value, 1 + exp2_fast(-1.4426950409f * z));
    }
    if (gated) x *= finish(sums[1], width + column);
    return x;
  }
};

KERNEL(THREADS, 6)
activate_bf16(bf16* out, float*, const bf16* in, const float* bias, const float* column_scales,
              const float* row_scales, int width, int gated, int gelu) {
  const Activation activation = {in, bias, column_scales, row_scales, width, gated, gelu};
  release_next();
  await_previous();
  const int column = blockIdx.y * STRIDE + threadIdx.x * 8;
  if (column >= width) return;
  uint4 sums[2];
  activation.fetch(sums, column);
  store(out + (u64)blockIdx.x * width + column, activation.apply(sums, column));
}

// A block keeps its whole row in registers until the scale is known.
constexpr int WIDE_THREADS = INNER <= 16384 ? 512 : 1024;
constexpr int ROWS_AHEAD = 132;  // About as many as run at once.

KERNEL(WIDE_THREADS, 1024 / WIDE_THREADS)
activate_fp8(fp8* out, float* out_scales, const bf16* in, const float* bias,
             const float* column_scales, const float* row_scales, int width, int gated, int gelu) {
  constexpr int CHUNKS = (INNER / 8 + WIDE_THREADS - 1) / WIDE_THREADS;
  const Activation activation = {in, bias, column_scales, row_scales, width, gated, gelu};
  const auto each_chunk = [&](auto visit) {
    UNROLLED for (int c = 0; c < CHUNKS; c++) {
      const int column = (c * WIDE_THREADS + threadIdx.x) * 8;
      if (column < width) visit(c, column);
    }
  };
  uint4 sums[CHUNKS][2], results[CHUNKS];
  float largest = 0;
  release_next();
  await_previous();
  each_chunk([&](int c, int column) { activation.fetch(sums[c], column); });
  // Memory would be idle while the block computes, so it fetches a row for a later one.
  if (WIDE_THREADS == 1024 && threadIdx.x == 0 && blockIdx.x + ROWS_AHEAD < gridDim.x) {
    const int row_width = width * (1 + gated);
    prefetch(in + (u64)(blockIdx.x + ROWS_AHEAD) * row_width, row_width * sizeof(bf16));
  }
  each_chunk([&](int c, int column) {
    store((bf16*)&results[c], activation.apply(sums[c], column));
    largest = largest_of(unpack<bf16>(results[c]), largest);
  });
  const float scale = row_scale<WIDE_THREADS>(largest), inverse = 1 / scale;
  if (threadIdx.x == 0) out_scales[blockIdx.x] = scale;
  each_chunk([&](int c, int column) {
    store(out + (u64)blockIdx.x * width + column, unpack<bf16>(results[c]) * inverse);
  });
}

// Attention cannot do this itself: a row's scale depends on heads that other blocks compute.
KERNEL(THREADS) round_attended(fp8* out, float* out_scales, const bf16* in) {
  constexpr int WIDTH = HEADS * HEAD_WIDTH, CHUNKS = (WIDTH + STRIDE - 1) / STRIDE;
  const u64 first = (u64)blockIdx.x * WIDTH + threadIdx.x * 8;
  const auto within = [](int c) {
    return WIDTH % STRIDE == 0 || c * STRIDE + threadIdx.x * 8 < WIDTH;
  };
  Eight x[CHUNKS];
  float largest = 0;
  release_next();
  await_previous();
  UNROLLED for (int c = 0; c < CHUNKS; c++) {
    x[c] = within(c) ? load(in + first + c * STRIDE) : Eight{};
    largest = largest_of(x[c], largest);
  }
  const float scale = row_scale<THREADS>(largest), inverse = 1 / scale;
  if (threadIdx.x == 0) out_scales[blockIdx.x] = scale;
  UNROLLED for (int c = 0; c < CHUNKS; c++) {
    if (within(c)) store(out + first + c * STRIDE, x[c] * inverse);
  }
}

// Gathers the rows that are sampled from, out of rows of `chunks` times 16 bytes.
KERNEL(THREADS) keep_rows(uint4* out, const uint4* in, const Sample* samples, int chunks) {
  release_next();
  await_previous();
  const u64 row = samples[blockIdx.x].row;
  for (int chunk = threadIdx.x; chunk < chunks; chunk += THREADS) {
    out[(u64)blockIdx.x * chunks + chunk] = in[row * chunks + chunk];
  }
}
