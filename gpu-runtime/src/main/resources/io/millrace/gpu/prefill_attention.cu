// Causal attention for prompt chunks, on any card from Ampere on. A block takes one KV head of one
// tile, and fetches the next page while it attends to this one. Bound by arithmetic.
#include "flash.cuh"

constexpr int THREADS = TILE_QUERIES / 16 * 32;
constexpr int STAGE_BYTES = HEAD_PANELS * PANEL_BYTES;

KERNEL(THREADS)
prefill_attention(bf16* out, const Half* qkv, char* layer, u64 page_bytes, const int* tables,
                  float scale, float value_scale, const Tile* tiles) {
  extern __shared__ __align__(128) char shared[];
  release_next();
  const Tile tile = tiles[blockIdx.x / KV_HEADS];
  const int kv_head = blockIdx.x % KV_HEADS, keys = keys_seen(tile);
  const u32 stages = shared_address(shared);
  const auto fetch = [&](int page) {
    const int wanted = keys - page * PAGE_TOKENS;
    if (wanted > 0) {
      const char* from = keys_of(layer, page_bytes, tables[tile.table + page], kv_head);
      UNROLLED for (int i = 0; i < STAGE_BYTES / 16 / THREADS; i++) {
        const int offset = (i * THREADS + threadIdx.x) * 16;
        copy_or_zero(stages + page % 2 * STAGE_BYTES + offset, from + offset,
                     offset % PANEL_BYTES / LINE_BYTES < wanted);
      }
    }
    commit_copies();
  };

  await_previous();
  fetch(0);
  const TileQueries queries(tile, kv_head, threadIdx.x);
  Flash flash = queries.start(qkv, scale);
  for (int page = 0; page * PAGE_TOKENS < keys; page++) {
    await_copies<0>();
    __syncthreads();
    fetch(page + 1);
    const int first = page * PAGE_TOKENS;
    flash.attend<PAGE_TOKENS>(stages + page % 2 * STAGE_BYTES,
                              {queries.position[0] - first, queries.position[1] - first});
  }
  queries.finish(flash, out, value_scale);
}
