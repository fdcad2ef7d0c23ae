// Latent attention in its absorbed form: all heads attend to the same compressed KV, whose first
// LATENT_RANK numbers are the values too. Each query's output replaces it. This is what its kernels
// share. A file that includes it first sets THREADS and BLOCK_QUERIES, and later defines `attend`.
#pragma once
#include "flash.cuh"
#include "latent.cuh"

constexpr int MERGE_THREADS = 256;

// One head's attention over part of a sequence: out / total, where weights are 2^(score - peak).
struct alignas(16) Partial {
  float out[LATENT_RANK];
  float peak, total;
};

// What a block does. Its queries count heads and then tokens, and any past the end repeat the last.
struct Work {
  bf16* rows;
  int first_position, tokens, first_query;
  const char* layer;
  u64 page_bytes;
  const int* table;
  int first_key, end;  // The first starts a page.
  Partial* partials;   // Null if it sees all of its queries' keys.

  INLINE int query(int own) const { return min(first_query + own, tokens * HEADS - 1); }
  INLINE bool has(int own) const { return first_query + own < tokens * HEADS; }
  INLINE bf16* numbers(int own) const { return rows + (u64)query(own) * LATENT_WIDTH; }
  INLINE int position(int own) const { return first_position + query(own) / HEADS; }

  INLINE const char* kept(int key) const {
    return layer + table[key / PAGE_TOKENS] * page_bytes + key % PAGE_TOKENS * TOKEN_BYTES;
  }

  // Writes WIDTH outputs from `first` on, for a lane's query `own` and the one 8 later.
  template <int WIDTH>
  INLINE void finish(const FlashOf<2, WIDTH>& flash, int own, int first, float value_scale) const {
    UNROLLED for (int q = 0; q < 2; q++, own += 8) {
      if (!partials) {
        flash.write(q, numbers(own) + first, has(own), value_scale);
        continue;
      }
      const float total = across_lanes<4>(flash.total[q], Sum());
      if (!has(own)) continue;
      Partial& partial = partials[query(own)];
      UNROLLED for (int n = 0; n < WIDTH / 8; n++) {
        ((float2*)(partial.out + first))[n * 4 + threadIdx.x % 4] =
            make_float2(flash.out[n][2 * q], flash.out[n][2 * q + 1]);
      }
      if (first + threadIdx.x % 4 == 0) {
        partial.peak = flash.peak[q] * flash.scale, partial.total = total;
      }
    }
  }
};

INLINE u32 as_half(u32 pair) {
  return FP8_KV ? pack<f16>(widen((bf16)pair), widen((bf16)(pair >> 16))) : pair;
}

INLINE void attend(const Work& work, float scale, float value_scale);

KERNEL(THREADS, 1)
prefill_latent(bf16* rows, const char* layer, u64 page_bytes, const int* tables, float scale,
               float value_scale, const Tile* tiles) {
  constexpr int TILE_BLOCKS = TILE_QUERIES / BLOCK_QUERIES;
  release_next();
  const Tile tile = tiles[blockIdx.x / TILE_BLOCKS];
  const int first_query = tile.first_query + blockIdx.x % TILE_BLOCKS * BLOCK_QUERIES;
  await_previous();
  if (first_query >= tile.tokens * HEADS) return;
  const int end = tile.position + min((first_query + BLOCK_QUERIES - 1) / HEADS + 1, tile.tokens);
  attend({rows + (u64)tile.first_row * HEADS * LATENT_WIDTH, tile.position, tile.tokens,
          first_query, layer, page_bytes, tables + tile.table, 0, end, nullptr},
         scale, value_scale);
}

KERNEL(THREADS, 1)
decode_latent(bf16* rows, const char* layer, u64 page_bytes, const int* tables, float scale,
              float value_scale, const Split* splits, Partial* partials) {
  release_next();
  const Split split = splits[blockIdx.y];
  await_previous();
  if (split.end == 0) return;
  attend({rows + (u64)split.row * HEADS * LATENT_WIDTH, split.end - 1, 1,
          (int)blockIdx.x * BLOCK_QUERIES, layer, page_bytes, tables + split.table,
          split.first_page * PAGE_TOKENS, split.end,
          split.splits == 1 ? nullptr : partials + blockIdx.y * HEADS},
         scale, value_scale);
}

// The blocks of a sequence's first split merge all of its splits, eight numbers to a thread.
KERNEL(MERGE_THREADS)
merge_latent(bf16* rows, float value_scale, const Split* splits, const Partial* partials) {
  release_next();
  await_previous();
  const Split split = splits[blockIdx.y];
  const int place = (blockIdx.x * MERGE_THREADS + threadIdx.x) * 8;
  const int head = place / LATENT_RANK, column = place % LATENT_RANK;
  if (split.splits <= 1 || split.first_split != blockIdx.y || head >= HEADS) return;
  partials += blockIdx.y * HEADS + head;
  float peak = minus_infinity(), total = 0;
  for (int i = 0; i < split.splits; i++) peak = fmaxf(peak, partials[i * HEADS].peak);
  Eight sum = {};
  for (int i = 0; i < split.splits; i++) {
    const Partial& partial = partials[i * HEADS];
    const float weight = exp2_fast(partial.peak - peak);
    sum += load(partial.out + column) * weight;
    total += partial.total * weight;
  }
  store(rows + ((u64)split.row * HEADS + head) * LATENT_WIDTH + column,
        sum * __fdividef(value_scale, total));
}
