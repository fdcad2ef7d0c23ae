// The work between products, a block to a row. Widths are multiples of 8. All are bound by memory.
// The residual stream is float32, and each kernel adds the bias of the product before it.
#include "step.cuh"

constexpr int THREADS = 256;
constexpr int STRIDE = THREADS * 8;

KERNEL(THREADS)
embed(float* residual, const Row* rows, const u64* choices, const f16* table,
      const float* positions) {
  release_next();
  await_previous();
  const Row row = rows[blockIdx.x];
  const int token = row.token < 0 ? token_of(choices[-1 - row.token]) : row.token;
  for (int column = threadIdx.x * 8; column < HIDDEN; column += STRIDE) {
    Eight x = load(table + (u64)token * HIDDEN + column);
    if (positions) x += load(positions + (u64)row.position * HIDDEN + column);
    store(residual + (u64)blockIdx.x * HIDDEN + column, x);
  }
}

// residual += update + bias, then out = norm(residual): LayerNorm if there is a shift, else RMS.
template <typename Out>
INLINE void add_norm(Out* out, float* residual, const bf16* update, const float* bias,
                     const float* scale, const float* shift, float epsilon) {
  constexpr int CHUNKS = (HIDDEN + STRIDE - 1) / STRIDE;
  const u64 row = (u64)blockIdx.x * HIDDEN;
  const auto each_chunk = [](auto visit) {
    UNROLLED for (int c = 0; c < CHUNKS; c++) {
      const int column = c * STRIDE + threadIdx.x * 8;
      if (HIDDEN % STRIDE == 0 || column < HIDDEN) visit(c, column);
    }
  };
  Eight x[CHUNKS], scales[CHUNKS];
  release_next();
  each_chunk([&](int c, int column) {
    scales[c] = load(scale + column);
    x[c] = load_or_zero(bias, column);
  });
  await_previous();
  if (update) {
    each_chunk([&](int c, int column) {
      x[c] += load(update + row + column);
      x[c] += load(residual + row + column);
    });
    each_chunk([&](int c, int column) { store(residual + row + column, x[c]); });
  } else {
    each_chunk([&](int c, int column) { x[c] = load(residual + row + column); });
  }

  float mean = 0, squares = 0;
  if (shift) {
    each_chunk([&](int c, int) { UNROLLED for (float value : x[c].at) mean += value; });
    mean = across_block<THREADS>(mean, Sum()) / HIDDEN;
  }
  each_chunk([&](int c, int) {
    UNROLLED for (float& value : x[c].at) {
      value -= mean;
      squares += value * value;
    }
  });
  const float factor = rsqrtf(across_block<THREADS>(squares, Sum()) / HIDDEN + epsilon);
  each_chunk([&](int c, int column) {
    Eight y = load_or_zero(shift, column);
    UNROLLED for (int i = 0; i < 8; i++) y.at[i] += x[c].at[i] * factor * scales[c].at[i];
    store(out + row + column, y);
  });
}

#define ADD_NORM(name, Out)                                                                  \
  KERNEL(THREADS)                                                                            \
  name(Out* out, float* residual, const bf16* update, const float* bias, const float* scale, \
       const float* shift, float epsilon) {                                                  \
    add_norm(out, residual, update, bias, scale, shift, epsilon);                            \
  }

ADD_NORM(add_norm_bf16, bf16)
ADD_NORM(add_norm_f16, f16)

// out = f(in + bias). A gated row is twice as wide, and its second half multiplies the first.
KERNEL(THREADS)
activate(bf16* out, const bf16* in, const float* bias, int width, int gated, int gelu) {
  release_next();
  await_previous();
  const int column = blockIdx.y * STRIDE + threadIdx.x * 8;
  if (column >= width) return;
  const bf16* row = in + (u64)blockIdx.x * width * (1 + gated);
  Eight x = load(row + column), up = {{1, 1, 1, 1, 1, 1, 1, 1}};
  if (gated) up = load(row + width + column);
  x += load_or_zero(bias, column);
  if (gated) up += load_or_zero(bias, width + column);
  UNROLLED for (int i = 0; i < 8; i++) {
    // Both functions are x * sigmoid(z), since 1 + tanh(y) = 2 * sigmoid(2y).
    const float value = x.at[i];
    const float z = gelu ? 1.5957691216f * value * (1 + 0.044715f * value * value) : value;
    x.at[i] = __fdividef(value, 1 + __expf(-z)) * up.at[i];
  }
  store(out + (u64)blockIdx.x * width + column, x);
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
