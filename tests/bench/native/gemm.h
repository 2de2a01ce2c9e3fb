// C = A * B' on the matrix units, with 16-bit factors and f32 sums. All are n x n.
#pragma once
#include "tile.h"

template <typename Format>
DEVICE void Gemm(const char* __restrict__ a, const char* __restrict__ b, float* __restrict__ c,
                 int n) {
  alignas(16) __shared__ char left[kSide * kPitch], right[kSide * kPitch];
  Sums<float> sums[kTilesDown][kTilesAcross] = {};
  const int pitch = 2 * n;
  ROLLED for (int k = 0; k < pitch; k += kDepth) {
    Stage(left, a + long(BlockY()) * kSide * pitch + k, pitch);
    Stage(right, b + long(BlockX()) * kSide * pitch + k, pitch);
    Sync();
    UNROLL for (int step = 0; step < kDepth; step += 32) {
      Factor columns[kTilesAcross];
      UNROLL for (int j = 0; j < kTilesAcross; ++j) {
        columns[j] = Load(right + (FirstColumn() + 16 * j) * kPitch + step, kPitch);
      }
      UNROLL for (int i = 0; i < kTilesDown; ++i) {
        const Factor rows = Load(left + (FirstRow() + 16 * i) * kPitch + step, kPitch);
        UNROLL for (int j = 0; j < kTilesAcross; ++j)
            Multiply(sums[i][j], rows, columns[j], Format());
      }
    }
    Sync();
  }
  Store(c, n, sums);
}
