// Causal attention for prompt chunks on Hopper. A block takes one KV head of one tile. One warp
// fetches KV, two pages at a time. Two groups of four warps take turns at the tensor cores, so that
// one's softmax hides behind the other's products. KV in FP8 is fetched and widened by four warps.
// Bound by arithmetic.
#include "hopper.cuh"

constexpr int GROUP_THREADS = 128;
constexpr int STAGES = 3;
constexpr int STAGED = 1;
constexpr int SPAN = 2 * PAGE_TOKENS;
constexpr int SPAN_PANEL_BYTES = SPAN * LINE_BYTES;
constexpr int KEYS = 0, VALUES = 1;

struct Pipeline {
  char spans[STAGES][2][PANELS][SPAN_PANEL_BYTES];
  Barrier filled[STAGES][2], drained[STAGES][2];
  uint4 arrived[2][KEY_CHUNKS][FP8_KV ? GROUP_THREADS : 1];  // FP8 that is yet to be widened.

  // Waits for a span's keys or values, and gives their address.
  INLINE u32 acquire(int span, int kind) {
    filled[span % STAGES][kind].await(span / STAGES);
    return shared_address(spans[span % STAGES][kind]);
  }

  INLINE void release(int span, int kind) {
    if (threadIdx.x % 32 == 0) drained[span % STAGES][kind].arrive();
  }
};

INLINE void fetch(Pipeline& pipeline, char* layer, u64 page_bytes, const int* table, int kv_head,
                  int keys) {
  const int lane = threadIdx.x, half = lane % 2, panel = lane / 2;
  for (int span = 0; span * SPAN < keys; span++) {
    const int stage = span % STAGES, tokens = min(SPAN, keys - span * SPAN);
    const int lines = panel < PANELS ? min(PAGE_TOKENS, tokens - half * PAGE_TOKENS) : 0;
    const int page = lines > 0 ? table[span * 2 + half] : 0;
    const char* from = keys_of(layer, page_bytes, page, kv_head) + panel * PANEL_BYTES;
    UNROLLED for (int kind = KEYS; kind <= VALUES; kind++) {
      auto& to = pipeline.spans[stage][kind];
      pipeline.drained[stage][kind].await(span / STAGES - 1);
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
                      int kv_head, int keys) {
  constexpr int SPACING = GROUP_THREADS / KEY_CHUNKS;
  const int chunk = threadIdx.x % KEY_CHUNKS, token = threadIdx.x / KEY_CHUNKS;
  uint4 loaded[KEY_CHUNKS];
  const auto request = [&](int span, int kind) {
    UNROLLED for (int half = 0; half < 2; half++) {
      const int page = table[min(span * 2 + half, (keys - 1) / PAGE_TOKENS)];
      const char* from = keys_of(layer, page_bytes, page, kv_head) +
                         chunk_offset(token, kind * KEY_CHUNKS + chunk, PANEL_BYTES);
      UNROLLED for (int line = 0; line < PAGE_TOKENS; line += SPACING) {
        const int first = half * PAGE_TOKENS + line;
        if (!STAGED) loaded[first / SPACING] = first < keys - span * SPAN - token ? load_once(from + line * LINE_BYTES) : uint4{}; else
        copy_or_zero(shared_address(&pipeline.arrived[kind][first / SPACING][threadIdx.x]),
                     from + line * LINE_BYTES, first < keys - span * SPAN - token);
      }
    }
    if (STAGED) commit_copies();
  };

  if (STAGED) request(0, KEYS);
  if (STAGED) request(0, VALUES);
  for (int span = 0; span * SPAN < keys; span++) {
#pragma unroll 1
    for (int kind = KEYS; kind <= VALUES; kind++) {
      if (!STAGED) request(span, kind);
      pipeline.drained[span % STAGES][kind].await(span / STAGES - 1);
      if (STAGED) await_copies<1>();
      UNROLLED for (int i = 0; i < KEY_CHUNKS; i++) {
        const uint4 bits = STAGED ? pipeline.arrived[kind][i][threadIdx.x] : loaded[i];
        const uint2 a = unzip(bits.x), b = unzip(bits.y), c = unzip(bits.z), d = unzip(bits.w);
        char* to = pipeline.spans[span % STAGES][kind][0] + i * SPACING * LINE_BYTES;
        *(uint4*)(to + chunk_offset(token, chunk, SPAN_PANEL_BYTES)) = {a.x, b.x, c.x, d.x};
        *(uint4*)(to + chunk_offset(token, KEY_CHUNKS + chunk, SPAN_PANEL_BYTES)) = {a.y, b.y, c.y, d.y};
      }
      publish_shared();
      __syncwarp();
      if (threadIdx.x % 32 == 0) pipeline.filled[span % STAGES][kind].arrive();
      if (STAGED) request(span + 1, kind);
    }
  }
  if (STAGED) await_copies<0>();
}

INLINE void await_turn(int group) { asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory"); }
INLINE void pass_turn(int group) {
  asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
}

INLINE void attend(Pipeline& pipeline, Flash& flash, const int (&position)[2], int spans,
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
    pipeline.release(span, KEYS);
    const int last[2] = {position[0] - span * SPAN, position[1] - span * SPAN};
    if (__any_sync(ALL_LANES, last[0] < SPAN - 1)) Flash::mask(scores, last);
    flash.weigh(scores, shrink);
  };

  if (group == 1 && spans > 1) pass_turn(group);
  start_scores(pipeline.acquire(0, KEYS));
  await_products<0>(scores);
  weigh(0);
  Flash::round(scores, weights);
  u32 keys = spans > 1 ? pipeline.acquire(1, KEYS) : 0;
  for (int span = 1; span < spans; span++) {
    await_turn(group);
    start_scores(keys);
    flash.shrink_by(shrink);
    start_values(pipeline.acquire(span - 1, VALUES));
    if (group == 0 || span + 1 < spans) pass_turn(group);
    await_products<1>(scores);
    weigh(span);
    // Waiting here also keeps the assembler from moving the next wait above the softmax.
    pin(scores);
    if (span + 1 < spans) keys = pipeline.acquire(span + 1, KEYS);
    await_products<0>(flash.out);
    pipeline.release(span - 1, VALUES);
    Flash::round(scores, weights);
  }
  flash.shrink_by(shrink);
  start_values(pipeline.acquire(spans - 1, VALUES));
  await_products<0>(flash.out);
}

KERNEL(3 * GROUP_THREADS, 1)
hopper_attention(bf16* out, const Half* qkv, char* layer, u64 page_bytes, const int* tables,
                 float scale, float value_scale, const Tile* tiles) {
  extern __shared__ char shared[];
  // The swizzle is a function of the address, and repeats every 1024 bytes.
  Pipeline& pipeline = *(Pipeline*)(shared + (-shared_address(shared) & 1023));
  release_next();
  const Tile tile = tiles[blockIdx.x / KV_HEADS];
  const int kv_head = blockIdx.x % KV_HEADS, keys = keys_seen(tile);
  const int role = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  if (threadIdx.x < 2 * STAGES) {
    pipeline.filled[threadIdx.x / 2][threadIdx.x % 2].init(FP8_KV ? GROUP_THREADS / 32 : 1);
    pipeline.drained[threadIdx.x / 2][threadIdx.x % 2].init(2 * GROUP_THREADS / 32);
    publish_shared();
  }
  __syncthreads();
  await_previous();

  if (role == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(FP8_KV && !STAGED ? 56 : 40));
    if constexpr (FP8_KV) {
      fetch_fp8(pipeline, layer, page_bytes, tables + tile.table, kv_head, keys);
    } else if (threadIdx.x < 32) {
      fetch(pipeline, layer, page_bytes, tables + tile.table, kv_head, keys);
    }
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(FP8_KV && !STAGED ? 224 : 232));
    const TileQueries queries(tile, kv_head, threadIdx.x - GROUP_THREADS);
    Flash flash = queries.start(qkv, scale);
    attend(pipeline, flash, queries.position, (keys + SPAN - 1) / SPAN, role - 1);
    queries.finish(flash, out, value_scale);
  }
}
