// Two ways for a block to multiply tiles in shared memory and keep the sums in registers.
//
// A core hands its sums over in kPasses passes, each of kSlots columns. It then moves the rest
// down, so that the loop over passes needs no unrolling and the epilogue is compiled once.
#pragma once

#include "client/blas/kernels/stage.h"

namespace ptxd::blas {

// Ordinary arithmetic. A thread has kTile / 16 rows and as many columns, in groups of four.
template <typename StoredType, typename SumType, int kTileSize>
class ScalarCore {
 public:
  using Stored = StoredType;
  using Sum = SumType;
  static constexpr int kTile = kTileSize;
  static constexpr int kDepth = sizeof(Sum) > 8 ? 8 : 16;
  static constexpr int kThreads = 256;
  static constexpr int kSlots = 16;
  static constexpr int kPasses = kTile / 16;
  static constexpr int kPitch = kTile + 4;
  using Tile = Sum[kDepth * kPitch];

  template <int kCount>
  static void Put(Tile& tile, int row, int column, bool along_k, bool conjugate,
                  Run<Stored, kCount> run) {
#pragma unroll
    for (int e = 0; e < kCount; ++e) {
      tile[column * kPitch + row + e * (along_k ? kPitch : 1)] =
          Conjugate(Widen<Sum>(run.values[e]), conjugate);
    }
  }

  static int Column(int slot, int pass) { return pass / 4 * 64 + slot * 4 + pass % 4; }

  void Multiply(const Tile& a, const Tile& b) {
    constexpr int kUnroll = sizeof(Sum) * kPasses > 16 ? 2 : 4;
#pragma unroll kUnroll
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int j = 0; j < kPasses; ++j) {
#pragma unroll
        for (int i = 0; i < kPasses; ++i) {
          sums_[j][i] = MultiplyAdd(a[k * kPitch + Column(Thread() % 16, i)],
                                    b[k * kPitch + Column(Thread() / 16, j)], sums_[j][i]);
        }
      }
    }
  }

  void HandOver(Sum (&slots)[kSlots][kTile]) {
#pragma unroll
    for (int i = 0; i < kPasses; ++i) {
      slots[Thread() / 16][Column(Thread() % 16, i)] = sums_[0][i];
#pragma unroll
      for (int j = 1; j < kPasses; ++j) sums_[j - 1][i] = sums_[j][i];
    }
  }

 private:
  Sum sums_[kPasses][kPasses] = {};
};

#define PTXD_MMA(form, sum)                                                                      \
  asm volatile("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                                      \
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))

// mma.sync, which reaches the matrix units. A warp has half of the rows, and 32 columns.
template <typename Element, int kTileSize>
class MatrixCore {
 public:
  using Stored = std::conditional_t<sizeof(Element) == 1, uint8_t, uint16_t>;
  using Sum = std::conditional_t<sizeof(Element) == 1, int32_t, float>;
  static constexpr int kTile = kTileSize;
  static constexpr int kDepth = 64 / sizeof(Stored);
  static constexpr int kThreads = 2 * kTile;
  static constexpr int kSlots = kTile / 4;
  static constexpr int kPasses = 4;
  using Words = uint32_t __attribute__((ext_vector_type(4)));
  using Tile = Words[kTile * 4];

  template <int kCount>
  static void Put(Tile& tile, int row, int column, bool along_k, bool /*conjugate*/,
                  Run<Stored, kCount> run) {
    if (along_k) {
      tile[row * 4 + column / kCount] = __builtin_bit_cast(Words, run);
    } else {
#pragma unroll
      for (int e = 0; e < kCount; ++e) {
        reinterpret_cast<Stored*>(tile)[(row + e) * kDepth + column] = run.values[e];
      }
    }
  }

  static int Column(int slot, int pass) { return slot / 8 * 32 + pass * 8 + slot % 8; }

  // Any order of k will do if both factors share it. So a lane takes 16 neighbouring bytes of its
  // row, with one load, for two instructions.
  void Multiply(const Tile& a, const Tile& b) {
    Words columns[kPasses];
#pragma unroll
    for (int j = 0; j < kPasses; ++j) columns[j] = b[Column(FirstSlot(), j) * 4 + Lane()];
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
      const Words top = a[(FirstRow() + i * 16) * 4 + Lane()];
      const Words bottom = a[(FirstRow() + i * 16 + 8) * 4 + Lane()];
#pragma unroll
      for (int j = 0; j < kPasses; ++j) {
        Mma(sums_[j][i], top.x, bottom.x, top.y, bottom.y, columns[j].x, columns[j].y);
        Mma(sums_[j][i], top.z, bottom.z, top.w, bottom.w, columns[j].z, columns[j].w);
      }
    }
  }

  void HandOver(Sum (&slots)[kSlots][kTile]) {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        slots[FirstSlot() + Lane() % 4 * 2 + e % 2][FirstRow() + i * 16 + e / 2 * 8 + Lane() / 4] =
            sums_[0][i][e];
#pragma unroll
        for (int j = 1; j < kPasses; ++j) sums_[j - 1][i][e] = sums_[j][i][e];
      }
    }
  }

 private:
  static constexpr int kDown = kTile / 32;

  static int Lane() { return Thread() % 32; }
  static int FirstRow() { return Thread() / 32 % 2 * (kTile / 2); }
  static int FirstSlot() { return Thread() / 64 * 8; }

  static void Mma(Sum (&d)[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0,
                  uint32_t b1) {
    if constexpr (std::is_same_v<Element, int8_t>) {
      PTXD_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    } else if constexpr (std::is_same_v<Element, BFloat>) {
      PTXD_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    } else {
      PTXD_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    }
  }

  Sum sums_[kPasses][kDown][4] = {};
};

}  // namespace ptxd::blas
