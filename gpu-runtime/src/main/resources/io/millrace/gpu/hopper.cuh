// Hopper's asynchronous instructions: barriers in shared memory, bulk copies and wgmma.
#pragma once
#include "flash.cuh"

constexpr int GROUP_THREADS = 128;  // The four warps that share a wgmma.

// How a matrix lies in memory, as TensorMap.java tells the copy engine.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

// The swizzle is a function of the address, and repeats every 1024 bytes.
template <typename T>
INLINE T& aligned_shared() {
  extern __shared__ char shared[];
  return *(T*)(shared + (-shared_address(shared) & 1023));
}

struct Barrier {
  u64 state;

  INLINE void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(arrivals));
  }

  INLINE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  // Arrives, and keeps the phase open until copies have delivered this many bytes.
  INLINE void expect(int bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }

  INLINE void copy(void* to, const void* from, int bytes) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
            "r"(shared_address(to)),
        "l"(from), "r"(bytes), "r"(shared_address(this))
        : "memory");
  }

  // Copies the box of a matrix that starts at a byte of a line.
  INLINE void copy(void* to, const TensorMap& map, int byte, int line) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)),
        "l"(&map), "r"(byte), "r"(line), "r"(shared_address(this))
        : "memory");
  }

  // Arrives once the copies of copies.cuh that this thread has started are done.
  INLINE void arrive_after_copies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(shared_address(this))
                 : "memory");
  }

  // Waits until phase number `phase` has ended. Phase -1 has ended from the start.
  INLINE void await(int phase) {
    asm volatile(
        "{ .reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again; }" ::"r"(shared_address(this)),
        "r"(phase & 1)
        : "memory");
  }
};

// Shows this thread's writes to shared memory to bulk copies and wgmma.
INLINE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Two groups meet at the barrier with this number, and one of them goes on without waiting.
INLINE void await_signal(int number) { asm volatile("bar.sync %0, 256;" ::"r"(number) : "memory"); }
INLINE void signal(int number) { asm volatile("bar.arrive %0, 256;" ::"r"(number) : "memory"); }

// Describes a matrix in swizzled 128-byte lines, whose panels are `panel_bytes` apart.
INLINE u64 describe(u32 address, u32 panel_bytes) {
  constexpr u64 SWIZZLED = 1ull << 62, EIGHT_LINES = (u64)(8 * LINE_BYTES / 16) << 32;
  return SWIZZLED | EIGHT_LINES | (panel_bytes / 16) << 16 | (address & 0x3ffff) / 16;
}

INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Stops the compiler from moving uses of these registers across this point.
template <int OCTETS>
INLINE void pin(float (&sums)[OCTETS][4]) {
  UNROLLED for (int n = 0; n < OCTETS; n++) {
    UNROLLED for (int i = 0; i < 4; i++) asm volatile("" : "+f"(sums[n][i])::"memory");
  }
}

template <int UNFINISHED, int OCTETS>
INLINE void await_products(float (&sums)[OCTETS][4]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(UNFINISHED) : "memory");
  pin(sums);
}

#define SUMS_4(n) "+f"(c[n][0]), "+f"(c[n][1]), "+f"(c[n][2]), "+f"(c[n][3])
#define SUMS_16(n) SUMS_4(n), SUMS_4(n + 1), SUMS_4(n + 2), SUMS_4(n + 3)
#define OPERANDS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"((int)add), "n"(TRANSPOSE)
#define FIRST_32                                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SECOND_32                                                                    \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define THIRD_32                                                                     \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define FOURTH_32                                                                                \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// Starts c (64 x 64 or 64 x 128) = a (64 x 16) * b, or adds that to c, over four warps.
template <int TRANSPOSE>
INLINE void wgmma(float (&c)[8][4], const u32 (&a)[4], u64 b, bool add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %37, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32." HALF_NAME "." HALF_NAME " {" FIRST_32
      "}, {%32, %33, %34, %35}, %36, p, 1, 1, %38; }"
      : SUMS_16(0), SUMS_16(4)
      : OPERANDS);
}

template <int TRANSPOSE>
INLINE void wgmma(float (&c)[16][4], const u32 (&a)[4], u64 b, bool add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %69, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32." HALF_NAME "." HALF_NAME " {" FIRST_32
      ", " SECOND_32 "}, {%64, %65, %66, %67}, %68, p, 1, 1, %70; }"
      : SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12)
      : OPERANDS);
}

// The same with `a` in shared memory too. For attention's scores, c is 64 x 64.
INLINE void wgmma(float (&c)[8][4], u64 a, u64 b, bool add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %34, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32." HALF_NAME "." HALF_NAME " {" FIRST_32
      "}, %32, %33, p, 1, 1, 0, 0; }"
      : SUMS_16(0), SUMS_16(4)
      : "l"(a), "l"(b), "r"((int)add));
}

// c is 64 x 256.
INLINE void wgmma_bf16(float (&c)[32][4], u64 a, u64 b, bool add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %130, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {" FIRST_32 ", " SECOND_32
      ", " THIRD_32 ", " FOURTH_32 "}, %128, %129, p, 1, 1, 0, 0; }"
      : SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12), SUMS_16(16), SUMS_16(20), SUMS_16(24),
        SUMS_16(28)
      : "l"(a), "l"(b), "r"((int)add));
}

// c is 64 x 128, and a is 64 x 32.
INLINE void wgmma_fp8(float (&c)[16][4], u64 a, u64 b, bool add) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %66, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 {" FIRST_32 ", " SECOND_32
      "}, %64, %65, p, 1, 1; }"
      : SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12)
      : "l"(a), "l"(b), "r"((int)add));
}
