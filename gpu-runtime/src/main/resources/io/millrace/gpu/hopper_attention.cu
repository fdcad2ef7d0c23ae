// Causal attention for prompt chunks on Hopper. A block takes one KV head of one tile after
// another. One warp fetches KV, two pages at a time, or four warps fetch and widen it if it is in
// FP8. Two groups of four warps take turns at the tensor cores, so that one's softmax hides behind
// the other's products. Bound by arithmetic.
#include "hopper.cuh"

constexpr int STAGES = 3;
constexpr int SPAN = 2 * PAGE_TOKENS;
constexpr int SPAN_PANEL_BYTES = SPAN * LINE_BYTES;
constexpr int KEYS = 0, VALUES = 1;

struct Pipeline {
  char spans[STAGES][2][PANELS][SPAN_PANEL_BYTES];
  Barrier filled[STAGES][2], drained[STAGES][2];
  uint4 arrived[2][KEY_CHUNKS][FP8_KV ? GROUP_THREADS : 1];  // FP8 that is yet to be widened.

  // Waits for a span's keys or values, and gives their address. Spans count from a block's start.
  INLINE u32 acquire(int span, int kind) {
    filled[span % STAGES][kind].await(span / STAGES);
    return shared_address(spans[span % STAGES][kind]);
  }

  INLINE void release(int span, int kind) {
    if (threadIdx.x % 32 == 0) drained[span % STAGES][kind].arrive();
  }
};

INLINE void fetch(Pipeline& pipeline, char* layer, u64 page_bytes, const int* table, int kv_head,
                  int keys, int done) {
  const int lane = threadIdx.x, half = lane % 2, panel = lane / 2;
  for (int span = 0; span * SPAN < keys; span++) {
    const int stage = (done + span) % STAGES, tokens = min(SPAN, keys - span * SPAN);
    const int lines = panel < PANELS ? min(PAGE_TOKENS, tokens - half * PAGE_TOKENS) : 0;
    const int page = lines > 0 ? table[span * 2 + half] : 0;
    const char* from = keys_of(layer, page_bytes, page, kv_head) + panel * PANEL_BYTES;
    UNROLLED for (int kind = KEYS; kind <= VALUES; kind++) {
      auto& to = pipeline.spans[stage][kind];
      pipeline.drained[stage][kind].await((done + span) / STAGES - 1);
      if (kind == VALUES && tokens < SPAN) {  // A weight of 0 would not cancel a stale NaN.
        for (int at = tokens * LINE_BYTES + lane * 16; at < SPAN_PANEL_BYTES; at += 32 * 16) {
          UNROLLED for (auto& stale : to) * (uint4*)(stale + at) = make_uint4(0, 0, 0, 0);
        }
        publish_shared();
      }
      __syncwarp();
      Barrier& filled = pipeline.filled[stage][kind];
      if (lane == 0) filled.expect(tokens * PANELS * LINE_BYTES);
      __syncwarp();
      if (lines > 0) {
        filled.copy(to[panel] + half * PANEL_BYTES, from + kind * KEYS_BYTES, lines * LINE_BYTES);
      }
    }
  }
}

// A thread takes one chunk of every few tokens, and widens it a span after it asked for it.
INLINE void fetch_fp8(Pipeline& pipeline, char* layer, u64 page_bytes, const int* table,
                      int kv_head, int keys, int done) {
  constexpr int SPACING = GROUP_THREADS / KEY_CHUNKS;
  const int chunk = threadIdx.x % KEY_CHUNKS, token = threadIdx.x / KEY_CHUNKS;
  const auto request = [&](int span, int kind) {
    UNROLLED for (int half = 0; half < 2; half++) {
      if (span * SPAN >= keys) break;
      const int page = table[min(span * 2 + half, (keys - 1) / PAGE_TOKENS)];
      const char* from = keys_of(layer, page_bytes, page, kv_head) +
                         chunk_offset(token, kind * KEY_CHUNKS + chunk, PANEL_BYTES);
      UNROLLED for (int line = 0; line < PAGE_TOKENS; line += SPACING) {
        const int first = half * PAGE_TOKENS + line;
        copy_or_zero(shared_address(&pipeline.arrived[kind][first / SPACING][threadIdx.x]),
                     from + line * LINE_BYTES, first < keys - span * SPAN - token);
      }
    }
    commit_copies();
  };

  request(0, KEYS);
  request(0, VALUES);
  for (int span = 0; span * SPAN < keys; span++) {
    const int stage = (done + span) % STAGES;
#pragma unroll 1
    for (int kind = KEYS; kind <= VALUES; kind++) {
      pipeline.drained[stage][kind].await((done + span) / STAGES - 1);
      await_copies<1>();
      UNROLLED for (int i = 0; i < KEY_CHUNKS; i++) {
        const uint4 bits = pipeline.arrived[kind][i][threadIdx.x];
        const uint2 a = unzip(bits.x), b = unzip(bits.y), c = unzip(bits.z), d = unzip(bits.w);
        char* to = pipeline.spans[stage][kind][0] + i * SPACING * LINE_BYTES;
        *(uint4*)(to + chunk_offset(token, chunk, SPAN_PANEL_BYTES)) = {a.x, b.x, c.x, d.x};
        *(uint4*)(to + chunk_offset(token, KEY_CHUNKS + chunk, SPAN_PANEL_BYTES)) = {a.y, b.y, c.y,
                                                                                     d.y};
      }
      publish_shared();
      __syncwarp();
      if (threadIdx.x % 32 == 0) pipeline.filled[stage][kind].arrive();
      request(span + 1, kind);
    }
  }
}

INLINE void await_turn(int group) { await_signal(1 + group); }
INLINE void pass_turn(int group) { signal(2 - group); }

INLINE void attend(Pipeline& pipeline, Flash& flash, const int (&position)[2], int spans, int done,
                   int group) {
  float scores[SPAN / 8][4], shrink[2];
  u32 weights[SPAN / 16][4];
  const auto start_scores = [&](u32 keys) {
    const u64 first = describe(keys, 16);
    begin_products();
    UNROLLED for (int k = 0; k < HEAD_WIDTH / 16; k++) {
      wgmma<0>(scores, flash.query[k], first + (k / 4 * SPAN_PANEL_BYTES + k % 4 * 32) / 16, k > 0);
    }
    commit_products();
  };
  const auto start_values = [&](u32 values) {
    const u64 first = describe(values, SPAN_PANEL_BYTES);
    pin(flash.out);
    begin_products();
    UNROLLED for (int k = 0; k < SPAN / 16; k++) {
      wgmma<1>(flash.out, weights[k], first + k * LINE_BYTES, true);
    }
    commit_products();
  };
  const auto weigh = [&](int span) {
    pipeline.release(done + span, KEYS);
    const int last[2] = {position[0] - span * SPAN, position[1] - span * SPAN};
    if (__any_sync(ALL_LANES, last[0] < SPAN - 1)) Flash::mask(scores, last);
    flash.weigh(scores, shrink);
  };

  if (group == 1 && spans > 1) pass_turn(group);
  start_scores(pipeline.acquire(done, KEYS));
  await_products<0>(scores);
  weigh(0);
  Flash::round(scores, weights);
  u32 keys = spans > 1 ? pipeline.acquire(done + 1, KEYS) : 0;
  for (int span = 1; span < spans; span++) {
    await_turn(group);
    start_scores(keys);
    flash.shrink_by(shrink);
    start_values(pipeline.acquire(done + span - 1, VALUES));
    if (group == 0 || span + 1 < spans) pass_turn(group);
    await_products<1>(scores);
    weigh(span);
    // Waiting here also keeps the assembler from moving the next wait above the softmax.
    pin(scores);
    if (span + 1 < spans) keys = pipeline.acquire(done + span + 1, KEYS);
    await_products<0>(flash.out);
    pipeline.release(done + span - 1, VALUES);
    Flash::round(scores, weights);
  }
  flash.shrink_by(shrink);
  start_values(pipeline.acquire(done + spans - 1, VALUES));
  await_products<0>(flash.out);
  pipeline.release(done + spans - 1, VALUES);
}

// Tiles come longest first. Dealing them back and forth gives every block about the same work.
template <typename Visit>
INLINE void each_tile(const Tile* tiles, int count, Visit visit) {
  for (int round = 0, done = 0;; round++) {
    const int item = round * gridDim.x + (round % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
    if (item >= count * KV_HEADS) return;
    const Tile tile = tiles[item / KV_HEADS];
    const int spans = (keys_seen(tile) + SPAN - 1) / SPAN;
    visit(tile, item % KV_HEADS, spans, done);
    done += spans;
  }
}

KERNEL(3 * GROUP_THREADS, 1)
hopper_attention(bf16* out, const Half* qkv, char* layer, u64 page_bytes, const int* tables,
                 float scale, float value_scale, const Tile* tiles, int count) {
  Pipeline& pipeline = aligned_shared<Pipeline>();
  release_next();
  const int role = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  if (threadIdx.x < 2 * STAGES) {
    pipeline.filled[threadIdx.x / 2][threadIdx.x % 2].init(FP8_KV ? GROUP_THREADS / 32 : 1);
    pipeline.drained[threadIdx.x / 2][threadIdx.x % 2].init(2 * GROUP_THREADS / 32);
    publish_shared();
  }
  __syncthreads();
  await_previous();

  if (role == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (!FP8_KV && threadIdx.x >= 32) return;
    each_tile(tiles, count, [&](const Tile& tile, int kv_head, int, int done) {
      // Fetching runs a few spans ahead, so the queries are in L2 by the time they are wanted.
      const int last = min((tile.first_query + TILE_QUERIES - 1) / GROUP, tile.tokens - 1);
      for (int token = tile.first_query / GROUP + threadIdx.x; token <= last;
           token += FP8_KV ? GROUP_THREADS : 32) {
        prefetch(qkv + (u64)(tile.first_row + token) * QKV_WIDTH + kv_head * GROUP * HEAD_WIDTH,
                 GROUP * HEAD_WIDTH * sizeof(Half));
      }
      (FP8_KV ? fetch_fp8 : fetch)(pipeline, layer, page_bytes, tables + tile.table, kv_head,
                                   keys_seen(tile), done);
    });
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    each_tile(tiles, count, [&](const Tile& tile, int kv_head, int spans, int done) {
      const TileQueries queries(tile, kv_head, threadIdx.x - GROUP_THREADS);
      Flash flash = queries.start(qkv, scale);
      attend(pipeline, flash, queries.position, spans, done, role - 1);
      queries.finish(flash, out, value_scale);
    });
  }
}
