// What the host passes to the kernels that only cuBLAS needs.
#pragma once

#include <cstdint>

#include "client/blas/kernels/arguments.h"

namespace ptxd::cublas {

// What stands across the diagonal from the triangle that is stored.
enum class Mirror : uint8_t { kZeros, kSymmetric, kHermitian };

// A matrix of which only some diagonals are stored. A band is a view whose columns are one element
// closer than its leading dimension.
struct Structured {
  bool Stores(int64_t row, int64_t column) const {
    return row - column <= below && column - row <= above;
  }

  char* Address(int64_t row, int64_t column) const {
    if (!packed) return view.Member(0) + view.At(row, column);
    const int64_t start = above == 0 ? column * (2 * rows - column - 1) : column * (column + 1);
    return view.Member(0) + view.At(start / 2 + row, 0);
  }

  // Any element of op(A).
  template <typename T>
  T Read(int64_t i, int64_t j) const {
    if (i == j && unit_diagonal) return blas::Make<T>(1);
    const int64_t row = transposed ? j : i;
    const int64_t column = transposed ? i : j;
    const bool across = !Stores(row, column);
    if (across && (mirror == Mirror::kZeros || !Stores(column, row))) return {};
    const T value = blas::Get<T>(across ? Address(column, row) : Address(row, column));
    if (mirror != Mirror::kHermitian) return blas::Conjugate(value, view.conjugate);
    return i == j ? blas::Make<T>(blas::Re(value)) : blas::Conjugate(value, across);
  }

  // The shape of op(A), and how many of its diagonals on each side are not zero.
  int64_t Rows() const { return transposed ? columns : rows; }
  int64_t Columns() const { return transposed ? rows : columns; }
  int64_t Below() const {
    return mirror != Mirror::kZeros ? below + above : transposed ? above : below;
  }
  int64_t Above() const {
    return mirror != Mirror::kZeros ? below + above : transposed ? below : above;
  }

  blas::View view;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t below = 0;
  int64_t above = 0;
  Mirror mirror = Mirror::kZeros;
  // A triangle's columns follow each other with no gaps.
  bool packed = false;
  bool unit_diagonal = false;
  bool transposed = false;
};

inline constexpr int kRowThreads = 128;

// One of: y = alpha A x + beta y; x = A^-1 x; A += alpha x y^H, and its mirror image if y is not x.
struct VectorArguments {
  Structured a;
  blas::View x;
  blas::View y;
  blas::Factor alpha;
  blas::Factor beta;
  bool rank_two = false;
};

// Sets every element that `to` stores.
struct ConvertArguments {
  Structured from;
  Structured to;
};

inline constexpr int kMostFactorThreads = 256;

// A batch of matrices `a`, m by n, with `b` beside them. Each array may be null.
struct FactorArguments {
  int64_t m = 0;
  int64_t n = 0;
  int64_t b_columns = 0;
  blas::View a;
  blas::View b;
  blas::View tau;
  // n for each member, counted from 1.
  int* pivots = nullptr;
  // For each member, the first zero on the diagonal of its upper triangle, counted from 1, or 0.
  int* infos = nullptr;
  // Of the interchanges: they are undone, or they are applied to the identity instead of B.
  bool backwards = false;
  bool identity = false;
};

}  // namespace ptxd::cublas
