// Carries one factor of a product from global memory to shared memory, a tile at a time, by way of
// registers, so that the next tile's loads overlap the work on this one.
#pragma once

#include "client/blas/kernels/arguments.h"

namespace ptxd::blas {

// Neighbours in global memory. They stay packed while they wait.
template <typename Stored, int kCount>
struct Run {
  static constexpr int kWords = kCount * sizeof(Stored) / 4;
  using Words = uint32_t __attribute__((ext_vector_type(kWords)));

  Stored values[kCount];
};

// A tile has Core::kTile rows and Core::kDepth columns. What lies outside the matrix is zero.
template <typename Core>
class Stage {
  using Stored = typename Core::Stored;
  static constexpr int kEach = Core::kTile * Core::kDepth / Core::kThreads;
  static constexpr int kCount = 16 / sizeof(Stored) < kEach ? 16 / sizeof(Stored) : kEach;
  static constexpr int kRuns = kEach / kCount;
  using Values = Run<Stored, kCount>;
  using Words = typename Values::Words;

 public:
  Stage(const View& view, int64_t member, int64_t first_row, int64_t rows)
      : view_(view),
        along_k_(view.column_step == sizeof(Stored)),
        rows_(Min<int64_t>(rows - first_row, Core::kTile)),
        tile_(view.Member(member) + view.At(first_row, 0)),
        aligned_(sizeof(Stored) >= 4 || (reinterpret_cast<uintptr_t>(tile_) |
                                         (along_k_ ? view.row_step : view.column_step)) %
                                                4 ==
                                            0) {}

  // The next tile, with `left` columns of the matrix still to come.
  void Fetch(int64_t left) {
    const int columns = Min<int64_t>(left, Core::kDepth);
#pragma unroll
    for (int i = 0; i < kRuns; ++i) {
      const auto [row, column] = StartOf(i);
      const char* start = tile_ + view_.At(row, column);
      const int inside = row >= rows_ || column >= columns ? 0
                         : along_k_                        ? columns - column
                                                           : rows_ - row;
      runs_[i] = 0;
      if (inside >= kCount && aligned_) {
#pragma unroll
        for (int w = 0; w < Values::kWords; ++w) runs_[i][w] = Get<uint32_t>(start + 4 * w);
      } else if (inside > 0) {
        Values run;
#pragma unroll
        for (int e = 0; e < kCount; ++e) {
          const Stored value = Get<Stored>(start + Min(e, inside - 1) * sizeof(Stored));
          run.values[e] = e < inside ? value : Stored{};
        }
        runs_[i] = __builtin_bit_cast(Words, run);
      }
    }
    tile_ += view_.At(0, Core::kDepth);
  }

  void Commit(typename Core::Tile& tile) const {
#pragma unroll
    for (int i = 0; i < kRuns; ++i) {
      const auto [row, column] = StartOf(i);
      Core::Put(tile, row, column, along_k_, view_.conjugate, __builtin_bit_cast(Values, runs_[i]));
    }
  }

 private:
  struct Start {
    int row;
    int column;
  };

  // Four threads read neighbouring runs, and the next four the next line. More would all store to
  // one bank where a tile is transposed.
  Start StartOf(int run) const {
    const unsigned index = Thread() + run * Core::kThreads;
    const int line = along_k_ ? index / 4 % Core::kTile : index / 4 % Core::kDepth;
    const int group = along_k_ ? index / 4 / Core::kTile : index / 4 / Core::kDepth;
    const int along = (group * 4 + index % 4) * kCount;
    return along_k_ ? Start{line, along} : Start{along, line};
  }

  const View& view_;
  const bool along_k_;
  const int rows_;
  const char* tile_;
  const bool aligned_;
  Words runs_[kRuns] = {};
};

}  // namespace ptxd::blas
