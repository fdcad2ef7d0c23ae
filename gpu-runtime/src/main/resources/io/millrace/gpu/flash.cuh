// Flash attention for the 16 queries of one warp. A lane holds parts of two of them, number
// lane / 4 and the one 8 later, in the layout that mma and wgmma share.
#pragma once
#include "copies.cuh"
#include "step.cuh"

// Two of mma's second operands, from a page's chunks. From FP8 there are two more, in `high`.
struct Operands {
  u32 low[4], high[4];

  INLINE Operands(u32 address, bool transposed) {
    if (transposed) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(low[0]), "=r"(low[1]), "=r"(low[2]), "=r"(low[3])
                   : "r"(address));
    } else {
      load_matrices(low, address);
    }
    if constexpr (FP8_KV) {
      UNROLLED for (int i = 0; i < 4; i++) {
        const uint2 pairs = unzip(low[i]);
        low[i] = pairs.x, high[i] = pairs.y;
      }
    }
  }
};

// One mma sums over a span of 16 numbers. A tower's head may end in the middle of its last.
constexpr int HEAD_SPANS = (HEAD_WIDTH + 15) / 16;

// With QUERIES of 1 the later eight queries are zeros, which cost the tensor cores little power.
template <int QUERIES, int OUT_WIDTH = HEAD_WIDTH>
struct FlashOf {
  u32 query[HEAD_SPANS][4] = {};
  float out[OUT_WIDTH / 8][4] = {};
  float peak[2] = {minus_infinity(), minus_infinity()};  // The largest score so far.
  float total[2] = {};                                   // This lane's share of the weights.
  float scale;                                           // From a score to a power of two.

  // For a caller that keeps the queries and multiplies by itself.
  INLINE FlashOf(float score_scale) : scale(score_scale * 1.4426950409f) {}

  INLINE FlashOf(const Half* first, const Half* second, float score_scale) : FlashOf(score_scale) {
    UNROLLED for (int k = 0; k < HEAD_SPANS; k++) {
      UNROLLED for (int i = 0; i < 4; i++) {
        if (i % 2 >= QUERIES || k * 16 + i / 2 * 8 >= HEAD_WIDTH) continue;
        query[k][i] = ((const u32*)(i % 2 ? second : first))[k * 8 + i / 2 * 4 + threadIdx.x % 4];
      }
    }
  }

  // Hides the keys after number last[0] from the first query, and after last[1] from the second.
  template <int OCTETS>
  static INLINE void mask(float (&scores)[OCTETS][4], const int (&last)[2]) {
    const int first = threadIdx.x % 4 * 2;
    UNROLLED for (int n = 0; n < OCTETS; n++) {
      UNROLLED for (int i = 0; i < 2 * QUERIES; i++) {
        if (n * 8 + i % 2 > last[i / 2] - first) scores[n][i] = minus_infinity();
      }
    }
  }

  // Turns scores into weights, and says by how much the output so far must shrink.
  template <int OCTETS>
  INLINE void weigh(float (&scores)[OCTETS][4], float (&shrink)[2]) {
    UNROLLED for (int q = 0; q < QUERIES; q++) {
      float top = peak[q];
      UNROLLED for (int n = 0; n < OCTETS; n++) {
        top = fmaxf(top, fmaxf(scores[n][2 * q], scores[n][2 * q + 1]));
      }
      top = across_lanes<4>(top, Max());
      shrink[q] = exp2_fast((peak[q] - top) * scale);
      peak[q] = top;
      const float offset = top * scale;
      float sum = total[q] * shrink[q];
      UNROLLED for (int n = 0; n < OCTETS; n++) {
        UNROLLED for (int i = 2 * q; i < 2 * q + 2; i++) {
          scores[n][i] = exp2_fast(scores[n][i] * scale - offset);
          sum += scores[n][i];
        }
      }
      total[q] = sum;
    }
  }

  INLINE void shrink_by(const float (&shrink)[2]) {
    UNROLLED for (int n = 0; n < OUT_WIDTH / 8; n++) {
      UNROLLED for (int i = 0; i < 2 * QUERIES; i++) out[n][i] *= shrink[i / 2];
    }
  }

  template <int OCTETS>
  static INLINE void round(const float (&scores)[OCTETS][4], u32 (&weights)[OCTETS / 2][4]) {
    UNROLLED for (int n = 0; n < OCTETS; n++) {
      weights[n / 2][n % 2 * 2] = pack<Half>(scores[n][0], scores[n][1]);
      weights[n / 2][n % 2 * 2 + 1] = QUERIES == 2 ? pack<Half>(scores[n][2], scores[n][3]) : 0;
    }
  }

  // Writes a query's output if it is `wanted`. The whole warp must call it.
  INLINE void write(int q, bf16* to, bool wanted, float value_scale) const {
    const float factor = __fdividef(value_scale, across_lanes<4>(total[q], Sum()));
    const int quarter = threadIdx.x % 4;
    // Neighbours trade a pair, so that four lanes write a whole sector of 32 bytes.
    UNROLLED for (int n = 0; n < OUT_WIDTH / 8; n += 2) {
      const u32 a = pack(out[n][2 * q] * factor, out[n][2 * q + 1] * factor);
      const u32 b = pack(out[n + 1][2 * q] * factor, out[n + 1][2 * q + 1] * factor);
      const u32 other = __shfl_xor_sync(ALL_LANES, quarter % 2 ? a : b, 1);
      const uint2 four = quarter % 2 ? uint2{other, b} : uint2{a, other};
      if (wanted) ((uint2*)to)[(n + quarter % 2) * 2 + quarter / 2] = four;
    }
  }

  // Attends to TOKENS keys, and the values after them, in shared memory in a page's order.
  template <int TOKENS>
  INLINE void attend(u32 keys, const int (&last)[2]) {
    constexpr int PANEL = TOKENS * LINE_BYTES;
    const int lane = threadIdx.x % 32;
    float scores[TOKENS / 8][4] = {}, shrink[2];
    u32 weights[TOKENS / 16][4];
    UNROLLED for (int k = 0; k < KEY_CHUNKS / 4; k++) {
      UNROLLED for (int n = 0; n < TOKENS / 8; n++) {
        const Operands b(keys + chunk_offset(n * 8 + lane % 8, k * 4 + lane / 8, PANEL), false);
        UNROLLED for (int i = 0; i < 2; i++) {
          mma<Half>(scores[n], query[2 * k + i], b.low[2 * i], b.low[2 * i + 1]);
          if constexpr (FP8_KV) {
            mma<Half>(scores[n], query[KEY_CHUNKS / 2 + 2 * k + i], b.high[2 * i],
                      b.high[2 * i + 1]);
          }
        }
      }
    }
    if (last[0] < TOKENS - 1) mask(scores, last);
    weigh(scores, shrink);
    // After the first pages, a peak seldom rises.
    if (__any_sync(ALL_LANES, shrink[0] != 1 || shrink[QUERIES - 1] != 1)) shrink_by(shrink);
    round(scores, weights);
    UNROLLED for (int k = 0; k < TOKENS / 16; k++) {
      UNROLLED for (int n = 0; n < KEY_CHUNKS; n += 2) {
        const Operands b(keys + chunk_offset(k * 16 + lane % 16, KEY_CHUNKS + n + lane / 16, PANEL),
                         true);
        UNROLLED for (int i = 0; i < 2; i++) {
          mma<Half>(out[n + i], weights[k], b.low[2 * i], b.low[2 * i + 1]);
          if constexpr (FP8_KV) {
            mma<Half>(out[KEY_CHUNKS + n + i], weights[k], b.high[2 * i], b.high[2 * i + 1]);
          }
        }
      }
    }
  }
};

using Flash = FlashOf<2>;

// A lane's two queries in a tile of a prompt chunk. Those past the chunk's end repeat its last.
struct TileQueries {
  int row[2], head[2], position[2];
  bool real[2];

  INLINE TileQueries(const Tile& tile, int kv_head, int thread) {
    UNROLLED for (int q = 0; q < 2; q++) {
      const int query = tile.first_query + thread / 32 * 16 + thread % 32 / 4 + q * 8;
      const int token = min(query / GROUP, tile.tokens - 1);
      real[q] = query / GROUP < tile.tokens;
      row[q] = tile.first_row + token;
      head[q] = kv_head * GROUP + query % GROUP;
      position[q] = tile.position + token;
    }
  }

  INLINE Flash start(const Half* qkv, float scale) const {
    return Flash(qkv + (u64)row[0] * QKV_WIDTH + head[0] * HEAD_WIDTH,
                 qkv + (u64)row[1] * QKV_WIDTH + head[1] * HEAD_WIDTH, scale);
  }

  INLINE void finish(const Flash& flash, bf16* out, float value_scale) const {
    UNROLLED for (int q = 0; q < 2; q++) {
      flash.write(q, out + ((u64)row[q] * HEADS + head[q]) * HEAD_WIDTH, real[q], value_scale);
    }
  }
};

// How many keys a tile's last query sees.
INLINE int keys_seen(const Tile& tile) {
  return tile.position + min((tile.first_query + TILE_QUERIES - 1) / GROUP + 1, tile.tokens);
}
