// What a grouped product is asked to do, and how rows that are sorted by expert are handed to it.
#pragma once
#include "numbers.cuh"

// Up to a tile of the sorted slots, which all take the matrix `group`. Unused runs have no slots.
struct alignas(16) Run {
  int group, first, count;
};

// As GroupedProducts.java numbers them. A gated matrix has a gate's rows, and then as many more.
enum Ending { PLAIN, GATED, FLOATS };

// A row is known by its slot, which is its place in `out`. It reads row slot / in_share of `in`.
struct Problem {
  void* out;
  const char *in, *weight;
  const float* scales;
  int scale_pitch;  // If 0, a scale is for a row of weights, and otherwise for 16 by 64 of them.
  int rows, outputs, inputs, in_pitch, out_pitch, in_share;
  int groups;  // Without `runs`, each of the rows has a slot for each group.
  const Run* runs;
  const int* sorted;
  Ending ending;

  // How many sums make an output.
  INLINE int parts() const { return ending == GATED ? 2 : 1; }

  INLINE Run run(int tile, int most) const {
    if (runs) return runs[tile];
    const int first = tile / groups * most;
    return {tile % groups, first, min(most, rows - first)};
  }

  INLINE int slot(const Run& run, int row) const {
    return runs ? sorted[run.first + row] : (run.first + row) * groups + run.group;
  }
};

// A kernel takes a Problem one field at a time.
#define PROBLEM_PARAMETERS                                                                       \
  void *out, const char *in, const char *weight, const float *scales, int scale_pitch, int rows, \
      int outputs, int inputs, int in_pitch, int out_pitch, int in_share, int groups,            \
      const Run *runs, const int *sorted, Ending ending
#define PROBLEM                                                                 \
  {out,      in,        weight,   scales, scale_pitch, rows,   outputs, inputs, \
   in_pitch, out_pitch, in_share, groups, runs,        sorted, ending}

INLINE float silu(float x) { return __fdividef(x, 1 + exp2_fast(-1.4426950409f * x)); }
