// Latent attention on any card, for a rank that is a multiple of 64, up to 512. A team of four
// warps takes 16 queries: each warp has a quarter of every score's terms and a quarter of the
// output. Bound by arithmetic with 128 heads, and by memory with 16.
constexpr int TEAM_WARPS = 4;
constexpr int BLOCK_QUERIES = 32;
constexpr int THREADS = BLOCK_QUERIES / 16 * TEAM_WARPS * 32;

#include "latent_flash.cuh"

constexpr int TOKENS = 32;  // Of a stage.
constexpr int CHUNKS = TOKEN_BYTES / 16;
constexpr int PITCH = (CHUNKS | 1) * 16;  // Odd, so that eight tokens share no bank.
constexpr int STAGE_BYTES = TOKENS * PITCH;
constexpr int SPANS = LATENT_WIDTH / 16;
constexpr int KEY_SPANS = (SPANS + TEAM_WARPS - 1) / TEAM_WARPS;  // Of a warp, as is the next.
constexpr int VALUE_SPANS = LATENT_RANK / 16 / TEAM_WARPS;

// Sixteen numbers of each token of a stage, eight tokens to a register: the first eight numbers in
// `low`, and the others in `high`.
INLINE Operands span_of(u32 stage, int span, bool transposed) {
  const u32 from = stage + threadIdx.x % 32 * PITCH + span * (FP8_KV ? 16 : 32);
  Operands operands(from, transposed);
  if constexpr (!FP8_KV) {
    const Operands rest(from + 16, transposed);
    UNROLLED for (int i = 0; i < 4; i++) operands.high[i] = rest.low[i];
  }
  return operands;
}

INLINE void attend(const Work& work, float scale, float value_scale) {
  extern __shared__ __align__(128) char shared[];
  __shared__ float4 terms[THREADS / 32][TOKENS / 8][32];
  const int warp = threadIdx.x / 32, member = warp % TEAM_WARPS, lane = threadIdx.x % 32;
  const int own = warp / TEAM_WARPS * 16 + lane / 4, end = work.end;
  const auto stage_of = [&](int key) {
    return shared_address(shared) + key / TOKENS % 2 * STAGE_BYTES;
  };
  const auto fetch = [&](int key) {
    if (key < end) {
      const char* from = work.kept(key);
      for (int i = threadIdx.x; i < TOKENS * CHUNKS; i += THREADS) {
        copy_or_zero(stage_of(key) + i / CHUNKS * PITCH + i % CHUNKS * 16, from + i * 16,
                     key + i / CHUNKS < end);
      }
    }
    commit_copies();
  };

  fetch(work.first_key);
  FlashOf<2, 16 * VALUE_SPANS> flash(scale);
  u32 query[KEY_SPANS][4] = {};
  UNROLLED for (int k = 0; k < KEY_SPANS; k++) {
    const int span = member * KEY_SPANS + k;
    UNROLLED for (int i = 0; i < 4; i++) {
      const u32* pairs = (const u32*)work.numbers(own + i % 2 * 8) + span * 8 + i / 2 * 4;
      if (span < SPANS) query[k][i] = as_half(pairs[lane % 4]);
    }
  }
  const bool idle = !__any_sync(ALL_LANES, work.has(own));
  for (int key = work.first_key; key < end; key += TOKENS) {
    await_copies<0>();
    __syncthreads();
    fetch(key + TOKENS);
    float scores[TOKENS / 8][4] = {};
    if (!idle) {
      UNROLLED for (int k = 0; k < KEY_SPANS; k++) {
        if (SPANS % TEAM_WARPS != 0 && member * KEY_SPANS + k >= SPANS) continue;
        const Operands b = span_of(stage_of(key), member * KEY_SPANS + k, false);
        UNROLLED for (int n = 0; n < 4; n++) mma<Half>(scores[n], query[k], b.low[n], b.high[n]);
      }
      UNROLLED for (int n = 0; n < 4; n++) {
        terms[warp][n][lane] = make_float4(scores[n][0], scores[n][1], scores[n][2], scores[n][3]);
      }
    }
    __syncthreads();
    if (idle) continue;
    // The warps of a team add in the same order, so they agree on every weight.
    UNROLLED for (int n = 0; n < 4; n++) {
      UNROLLED for (float& score : scores[n]) score = 0;
      UNROLLED for (int other = 0; other < TEAM_WARPS; other++) {
        const float4 x = terms[warp - member + other][n][lane];
        scores[n][0] += x.x, scores[n][1] += x.y, scores[n][2] += x.z, scores[n][3] += x.w;
      }
    }
    const int last[2] = {work.position(own) - key, work.position(own + 8) - key};
    float shrink[2];
    u32 weights[TOKENS / 16][4];
    if (last[0] < TOKENS - 1) flash.mask(scores, last);
    flash.weigh(scores, shrink);
    if (__any_sync(ALL_LANES, shrink[0] != 1 || shrink[1] != 1)) flash.shrink_by(shrink);
    flash.round(scores, weights);
    UNROLLED for (int n = 0; n < VALUE_SPANS; n++) {
      const Operands b = span_of(stage_of(key), member * VALUE_SPANS + n, true);
      UNROLLED for (int k = 0; k < 2; k++) {
        mma<Half>(flash.out[2 * n], weights[k], b.low[2 * k], b.low[2 * k + 1]);
        mma<Half>(flash.out[2 * n + 1], weights[k], b.high[2 * k], b.high[2 * k + 1]);
      }
    }
  }
  work.finish(flash, own, member * VALUE_SPANS * 16, value_scale);
}
