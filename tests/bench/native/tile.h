// A 16x16 product over 32 bytes of k, by each vendor's own matrix instruction. Both factors lie in
// shared memory with k along the rows, `pitch` bytes apart.
#pragma once
#include "portable.h"

#if defined(__HIP__) && defined(__GFX9__)
constexpr int kLanes = 64;
#else
constexpr int kLanes = 32;
#endif
constexpr int kSums = 16 * 16 / kLanes;
DEVICE int Lane() { return unsigned(Thread()) % kLanes; }
DEVICE int Wave() { return unsigned(Thread()) / kLanes; }

struct F16 {};
struct Bf16 {};

#ifdef __HIP__
template <typename T, int N>
using Vector = T __attribute__((ext_vector_type(N)));
template <typename T>
using Sums = Vector<T, kSums>;
DEVICE int ColumnOf(int) { return Lane() % 16; }

#ifdef __GFX9__
using Factor = long;
DEVICE int RowOf(int sum) { return Lane() / 16 * 4 + sum; }
DEVICE Factor Load(const char* tile, int pitch) {
  return *reinterpret_cast<const long*>(tile + Lane() % 16 * pitch + Lane() / 16 * 8);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, F16) {
  using Halves = Vector<Half, 4>;
  sums = __builtin_amdgcn_mfma_f32_16x16x16f16(__builtin_bit_cast(Halves, a),
                                               __builtin_bit_cast(Halves, b), sums, 0, 0, 0);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, Bf16) {
  using Shorts = Vector<short, 4>;
  sums = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(__builtin_bit_cast(Shorts, a),
                                                   __builtin_bit_cast(Shorts, b), sums, 0, 0, 0);
}
DEVICE void Multiply(Sums<int>& sums, Factor a, Factor b) {
  sums = __builtin_amdgcn_mfma_i32_16x16x32_i8(a, b, sums, 0, 0, 0);
}
#elif defined(__GFX12__)
using Factor = Vector<int, 4>;
DEVICE int RowOf(int sum) { return Lane() / 16 * 8 + sum; }
DEVICE Factor Load(const char* tile, int pitch) {
  return *reinterpret_cast<const Factor*>(tile + Lane() % 16 * pitch + Lane() / 16 * 16);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, F16) {
  using Halves = Vector<Half, 8>;
  sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(__builtin_bit_cast(Halves, a),
                                                          __builtin_bit_cast(Halves, b), sums);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, Bf16) {
  using Shorts = Vector<short, 8>;
  sums = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(__builtin_bit_cast(Shorts, a),
                                                           __builtin_bit_cast(Shorts, b), sums);
}
DEVICE void Multiply(Sums<int>& sums, Factor a, Factor b) {
  sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, a.lo, true, b.lo, sums, false);
  sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(true, a.hi, true, b.hi, sums, false);
}
#else
using Factor = Vector<int, 8>;
DEVICE int RowOf(int sum) { return 2 * sum + Lane() / 16; }
DEVICE Factor Load(const char* tile, int pitch) {
  const auto* row = reinterpret_cast<const Vector<int, 4>*>(tile + Lane() % 16 * pitch);
  return __builtin_shufflevector(row[0], row[1], 0, 1, 2, 3, 4, 5, 6, 7);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, F16) {
  using Halves = Vector<Half, 16>;
  sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(__builtin_bit_cast(Halves, a),
                                                    __builtin_bit_cast(Halves, b), sums);
}
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b, Bf16) {
  using Shorts = Vector<short, 16>;
  sums = __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(__builtin_bit_cast(Shorts, a),
                                                     __builtin_bit_cast(Shorts, b), sums);
}
DEVICE void Multiply(Sums<int>& sums, Factor a, Factor b) {
  sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, a.lo, true, b.lo, sums, false);
  sums = __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, a.hi, true, b.hi, sums, false);
}
#endif

#else
template <typename T>
using Sums = T[kSums];
struct Factor {
  unsigned at[4];
};
DEVICE int RowOf(int sum) { return Lane() / 4 + sum / 2 % 2 * 8; }
DEVICE int ColumnOf(int sum) { return Lane() % 4 * 2 + sum % 2 + sum / 4 * 8; }
DEVICE Factor Load(const char* tile, int pitch) {
  const unsigned row = __cvta_generic_to_shared(tile + Lane() % 16 * pitch + Lane() / 16 * 16);
  Factor f;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(f.at[0]), "=r"(f.at[1]), "=r"(f.at[2]), "=r"(f.at[3])
               : "r"(row));
  return f;
}
#define MMA(form, constraint)                                                             \
  UNROLL for (int half = 0; half < 2; ++half) {                                           \
    auto* s = sums + 4 * half;                                                            \
    asm("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : constraint(s[0]), constraint(s[1]), constraint(s[2]), constraint(s[3])          \
        : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[half]),        \
          "r"(b.at[half + 2]));                                                           \
  }
DEVICE void Multiply(Sums<float>& sums, Factor a, Factor b,
                     F16){MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f")} DEVICE
    void Multiply(Sums<float>& sums, Factor a, Factor b,
                  Bf16){MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f")} DEVICE
    void Multiply(Sums<int>& sums, Factor a, Factor b) {
  MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r")
}
#endif

// A block of 256 threads makes 128x128 results, and takes 64 bytes of k in each round.
constexpr int kSide = 128, kDepth = 64, kPitch = kDepth + 16;
constexpr int kTilesDown = 4, kTilesAcross = kLanes / 16;
DEVICE int FirstRow() { return Wave() % 2 * 64; }
DEVICE int FirstColumn() { return Wave() / 2 * kLanes; }

DEVICE void Stage(char* tile, const char* from, int pitch) {
  UNROLL for (int i = 0; i < 2; ++i) {
    const int row = Thread() / 4 + 64 * i, offset = Thread() % 4 * 16;
    *reinterpret_cast<Int4*>(tile + row * kPitch + offset) =
        *reinterpret_cast<const Int4*>(from + long(row) * pitch + offset);
  }
}

DEVICE void Store(float* c, int n, const Sums<float> (&sums)[kTilesDown][kTilesAcross]) {
  c += long(BlockY() * kSide + FirstRow()) * n + BlockX() * kSide + FirstColumn();
  UNROLL for (int i = 0; i < kTilesDown; ++i) {
    UNROLL for (int j = 0; j < kTilesAcross; ++j) {
      UNROLL for (int s = 0; s < kSums; ++s) {
        c[(16 * i + RowOf(s)) * n + 16 * j + ColumnOf(s)] = sums[i][j][s];
      }
    }
  }
}
