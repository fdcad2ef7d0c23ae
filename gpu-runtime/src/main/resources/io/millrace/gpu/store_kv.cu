// Finishes a layer's queries, keys and values: bias, a norm of each head, and rotation. Queries
// stay in place, and keys and values go to their page. A block takes 16 or 32 heads of one row.
// Heads are 64 or 128 wide. Bound by memory.
#include "step.cuh"

constexpr int THREADS = 128;
constexpr int HALF = HEAD_WIDTH / 2;
constexpr int LANES = HALF / 8;  // Of a head. Each holds eight numbers of both halves.

KERNEL(THREADS)
store_kv(bf16* qkv, const Row* rows, char* layer, u64 page_bytes, const float* bias,
         const float* query_scale, const float* key_scale, float epsilon,
         const float* frequencies) {
  __shared__ float sines[HALF], cosines[HALF];
  release_next();
  const Row row = rows[blockIdx.x];
  const int place = (blockIdx.y * THREADS + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
  const int head = min(place, HEADS + 2 * KV_HEADS - 1);
  const bool is_query = head < HEADS, is_value = head >= HEADS + KV_HEADS;
  if (frequencies && threadIdx.x < HALF) {
    sincosf(row.position * frequencies[threadIdx.x], &sines[threadIdx.x], &cosines[threadIdx.x]);
  }
  const int column = head * HEAD_WIDTH + lane * 8;
  Eight low = load_or_zero(bias, column), high = load_or_zero(bias, column + HALF);
  __syncthreads();
  await_previous();
  bf16* numbers = qkv + (u64)blockIdx.x * QKV_WIDTH + column;
  low += load(numbers);
  high += load(numbers + HALF);

  if (query_scale) {
    float squares = 0;
    UNROLLED for (int i = 0; i < 8; i++) squares += low.at[i] * low.at[i] + high.at[i] * high.at[i];
    const float factor = rsqrtf(across_lanes<LANES>(squares, Sum()) / HEAD_WIDTH + epsilon);
    if (!is_value) {
      const float* scale = (is_query ? query_scale : key_scale) + lane * 8;
      const Eight low_scale = load(scale), high_scale = load(scale + HALF);
      UNROLLED for (int i = 0; i < 8; i++) {
        low.at[i] *= factor * low_scale.at[i];
        high.at[i] *= factor * high_scale.at[i];
      }
    }
  }
  if (frequencies && !is_value) {
    UNROLLED for (int i = 0; i < 8; i++) {
      const float sine = sines[lane * 8 + i], cosine = cosines[lane * 8 + i];
      const float a = low.at[i], b = high.at[i];
      low.at[i] = a * cosine - b * sine;
      high.at[i] = b * cosine + a * sine;
    }
  }

  if (place != head || row.page < 0) return;
  if (is_query) {
    store(numbers, low);
    store(numbers + HALF, high);
  } else {
    char* to = keys_of(layer, page_bytes, row.page, (head - HEADS) % KV_HEADS);
    if (is_value) to += KEYS_BYTES;
    const int token = row.position % PAGE_TOKENS;
    store((bf16*)(to + chunk_offset(token, lane, PANEL_BYTES)), low);
    store((bf16*)(to + chunk_offset(token, LANES + lane, PANEL_BYTES)), high);
  }
}
