// Latent attention on Hopper, for a rank of 512 and 64 turned numbers. Of three groups of four
// warps, the first fetches pages, and widens them if they are in FP8. The second makes the weights
// and half of the output, and hands the weights to the third for the other half. Bound by
// arithmetic with 128 heads, and by memory with 16.
constexpr int BLOCK_QUERIES = 64;
constexpr int THREADS = 3 * 128;

#include "hopper.cuh"
#include "latent_flash.cuh"

constexpr int LATENT_PANELS = LATENT_WIDTH / 64;
constexpr int HALF_RANK = LATENT_RANK / 2;
constexpr int STAGES = 2;
constexpr int WEIGHED = 1, TAKEN = 2, QUERIES_READY = 3;  // Signals.

using HalfFlash = FlashOf<2, HALF_RANK>;
using Weights = u32[PAGE_TOKENS / 16][4];

// Steps count from the block's first page.
struct Pipeline {
  char queries[LATENT_PANELS][PANEL_BYTES];
  char pages[STAGES][LATENT_PANELS][PANEL_BYTES];
  // Each thread's registers, for its counterpart in the third group.
  uint4 weights[PAGE_TOKENS / 16][GROUP_THREADS];
  float2 shrink[GROUP_THREADS];
  Barrier filled[STAGES], drained[STAGES];

  INLINE u32 acquire(int step) {
    filled[step % STAGES].await(step / STAGES);
    publish_shared();
    return shared_address(pages[step % STAGES]);
  }

  INLINE void release(int step) {
    if (threadIdx.x % 32 == 0) drained[step % STAGES].arrive();
  }
};

INLINE void fetch(Pipeline& pipeline, const char* page, int tokens, int step) {
  const int token = threadIdx.x / 8, chunk = threadIdx.x % 8;
  const u32 to = shared_address(pipeline.pages[step % STAGES]) + chunk_offset(token, chunk, 0);
  const char* from = page + token * TOKEN_BYTES + chunk * 16;
  pipeline.drained[step % STAGES].await(step / STAGES - 1);
  UNROLLED for (int line = 0; line < PAGE_TOKENS; line += GROUP_THREADS / 8) {
    UNROLLED for (int panel = 0; panel < LATENT_PANELS; panel++) {
      copy_or_zero(to + panel * PANEL_BYTES + line * LINE_BYTES,
                   from + line * TOKEN_BYTES + panel * LINE_BYTES, line + token < tokens);
    }
  }
  pipeline.filled[step % STAGES].arrive_after_copies();
}

// A page waits in registers until its stage is free.
INLINE void fetch_fp8(Pipeline& pipeline, const char* page, int tokens, int step) {
  constexpr int SPACING = GROUP_THREADS / 4;
  const int token = threadIdx.x / 4, chunk = threadIdx.x % 4;
  uint4 arrived[PAGE_TOKENS / SPACING][LATENT_PANELS] = {};
  UNROLLED for (int i = 0; i < PAGE_TOKENS / SPACING; i++) {
    if (i * SPACING + token >= tokens) continue;
    UNROLLED for (int panel = 0; panel < LATENT_PANELS; panel++) {
      arrived[i][panel] =
          load_once(page + (i * SPACING + token) * TOKEN_BYTES + panel * 64 + chunk * 16);
    }
  }
  pipeline.drained[step % STAGES].await(step / STAGES - 1);
  UNROLLED for (int i = 0; i < PAGE_TOKENS / SPACING; i++) {
    UNROLLED for (int panel = 0; panel < LATENT_PANELS; panel++) {
      const uint4 bits = arrived[i][panel];
      const uint2 a = unzip(bits.x), b = unzip(bits.y), c = unzip(bits.z), d = unzip(bits.w);
      char* to = pipeline.pages[step % STAGES][panel] + i * SPACING * LINE_BYTES;
      *(uint4*)(to + chunk_offset(token, 2 * chunk, 0)) = {a.x, b.x, c.x, d.x};
      *(uint4*)(to + chunk_offset(token, 2 * chunk + 1, 0)) = {a.y, b.y, c.y, d.y};
    }
  }
  publish_shared();
  pipeline.filled[step % STAGES].arrive();
}

// The second and third groups do this together.
INLINE void fetch_queries(Pipeline& pipeline, const Work& work) {
  constexpr int SPACING = 2 * GROUP_THREADS / 8;
  const int first = (threadIdx.x - GROUP_THREADS) / 8, chunk = threadIdx.x % 8;
  uint4 arrived[BLOCK_QUERIES / SPACING][LATENT_PANELS];
  UNROLLED for (int i = 0; i < BLOCK_QUERIES / SPACING; i++) {
    UNROLLED for (int panel = 0; panel < LATENT_PANELS; panel++) {
      arrived[i][panel] = load_once(work.numbers(first + i * SPACING) + panel * 64 + chunk * 8);
    }
  }
  UNROLLED for (int i = 0; i < BLOCK_QUERIES / SPACING; i++) {
    UNROLLED for (int panel = 0; panel < LATENT_PANELS; panel++) {
      const uint4 x = arrived[i][panel];
      *(uint4*)(pipeline.queries[panel] + chunk_offset(first + i * SPACING, chunk, 0)) = {
          as_half(x.x), as_half(x.y), as_half(x.z), as_half(x.w)};
    }
  }
  publish_shared();
  await_signal(QUERIES_READY);
}

INLINE void add_values(HalfFlash& flash, const Weights& weights, const float (&shrink)[2],
                       u32 values) {
  // After the first pages, a peak seldom rises.
  if (__any_sync(ALL_LANES, shrink[0] != 1 || shrink[1] != 1)) flash.shrink_by(shrink);
  pin(flash.out);
  begin_products();
  UNROLLED for (int k = 0; k < PAGE_TOKENS / 16; k++) {
    UNROLLED for (int part = 0; part < HALF_RANK / 128; part++) {
      wgmma<1>((float (&)[16][4])flash.out[part * 16], weights[k],
               describe(values, PANEL_BYTES) + part * 2 * PANEL_BYTES / 16 + k * LINE_BYTES, true);
    }
  }
  commit_products();
  await_products<0>(flash.out);
}

INLINE void lead(Pipeline& pipeline, HalfFlash& flash, const Work& work, int own, int steps) {
  const int thread = threadIdx.x % GROUP_THREADS;
  int last[2] = {work.position(own) - work.first_key, work.position(own + 8) - work.first_key};
  for (int step = 0; step < steps; step++, last[0] -= PAGE_TOKENS, last[1] -= PAGE_TOKENS) {
    float scores[PAGE_TOKENS / 8][4], shrink[2];
    Weights weights;
    const u32 page = pipeline.acquire(step);
    const u64 queries = describe(shared_address(pipeline.queries), 16), keys = describe(page, 16);
    begin_products();
    UNROLLED for (int k = 0; k < LATENT_WIDTH / 16; k++) {
      const int along = (k / 4 * PANEL_BYTES + k % 4 * 32) / 16;
      wgmma(scores, queries + along, keys + along, k > 0);
    }
    commit_products();
    await_products<0>(scores);
    if (__any_sync(ALL_LANES, last[0] < PAGE_TOKENS - 1)) HalfFlash::mask(scores, last);
    flash.weigh(scores, shrink);
    HalfFlash::round(scores, weights);
    await_signal(TAKEN);
    UNROLLED for (int k = 0; k < PAGE_TOKENS / 16; k++) {
      pipeline.weights[k][thread] = {weights[k][0], weights[k][1], weights[k][2], weights[k][3]};
    }
    pipeline.shrink[thread] = {shrink[0], shrink[1]};
    signal(WEIGHED);
    add_values(flash, weights, shrink, page);
    pipeline.release(step);
  }
  await_signal(TAKEN);
  pipeline.shrink[thread] = {flash.total[0], flash.total[1]};
  signal(WEIGHED);
}

// It ends with the totals of the weights, and has no use for their peaks.
INLINE void follow(Pipeline& pipeline, HalfFlash& flash, int steps) {
  const int thread = threadIdx.x % GROUP_THREADS;
  signal(TAKEN);
  for (int step = 0; step < steps; step++) {
    Weights weights;
    const u32 page = pipeline.acquire(step);
    await_signal(WEIGHED);
    UNROLLED for (int k = 0; k < PAGE_TOKENS / 16; k++) {
      const uint4 x = pipeline.weights[k][thread];
      weights[k][0] = x.x, weights[k][1] = x.y, weights[k][2] = x.z, weights[k][3] = x.w;
    }
    const float2 shrink = pipeline.shrink[thread];
    signal(TAKEN);
    add_values(flash, weights, {shrink.x, shrink.y}, page + HALF_RANK / 64 * PANEL_BYTES);
    pipeline.release(step);
  }
  await_signal(WEIGHED);
  flash.total[0] = pipeline.shrink[thread].x, flash.total[1] = pipeline.shrink[thread].y;
}

INLINE void attend(const Work& work, float scale, float value_scale) {
  Pipeline& pipeline = aligned_shared<Pipeline>();
  const int role = __shfl_sync(ALL_LANES, threadIdx.x / GROUP_THREADS, 0);
  const int steps = (work.end - work.first_key + PAGE_TOKENS - 1) / PAGE_TOKENS;
  const int own = threadIdx.x % GROUP_THREADS / 32 * 16 + threadIdx.x % 32 / 4;
  if (threadIdx.x < STAGES) {
    pipeline.filled[threadIdx.x].init(GROUP_THREADS);
    pipeline.drained[threadIdx.x].init(2 * GROUP_THREADS / 32);
  }
  __syncthreads();

  if (role == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 112;");
    for (int step = 0, key = work.first_key; step < steps; step++, key += PAGE_TOKENS) {
      // Two stages cannot hide memory's latency, only that of L2.
      if (threadIdx.x == 0 && step + 1 < steps) {
        prefetch(work.kept(key + PAGE_TOKENS), PAGE_TOKENS * TOKEN_BYTES);
      }
      (FP8_KV ? fetch_fp8 : fetch)(pipeline, work.kept(key), work.end - key, step);
    }
    commit_copies();
    await_copies<0>();
  } else if (role == 1) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 216;");
    fetch_queries(pipeline, work);
    HalfFlash flash(scale);
    lead(pipeline, flash, work, own, steps);
    work.finish(flash, own, 0, value_scale);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 176;");
    fetch_queries(pipeline, work);
    HalfFlash flash(scale);
    follow(pipeline, flash, steps);
    work.finish(flash, own, HALF_RANK, value_scale);
  }
}
