// The diagonal blocks of a triangular solve, and operations on matrices element by element.
#include "client/blas/kernels/arguments.h"

namespace ptxd::blas {

// Forward substitution. A thread has one column of B.
template <typename T>
void Solve(const SolveArguments& p, Place block) {
  PTXD_SHARED T a[kSolveRows][kSolveRows];
  PTXD_SHARED T x[kSolveRows][kSolveColumns];
  const int m = p.m;
  const T alpha = p.gate.Read<T>() == T{} ? T{} : p.alpha.Read<T>();
  if (alpha != T{}) {
    const char* member = p.a.Member(block.z);
#pragma nounroll
    for (int i = Thread(); i < m * kSolveRows; i += kSolveColumns) {
      const int row = i % kSolveRows;
      const int column = i / kSolveRows;
      if (row >= m || row < column || (row == column && p.unit_diagonal)) continue;
      a[row][column] = Conjugate(Get<T>(member + p.a.At(row, column)), p.a.conjugate);
    }
  }
  Barrier();

  const int64_t column = block.x * kSolveColumns + Thread();
  if (column >= p.n) return;
  char* b = p.b.Member(block.z);
#pragma nounroll
  for (int row = 0; row < m; ++row) {
    T value = {};
    if (alpha != T{}) {
      T sum = {};
#pragma unroll 4
      for (int i = 0; i < row; ++i) sum = MultiplyAdd(a[row][i], x[i][Thread()], sum);
      value = Scale(alpha, Get<T>(b + p.b.At(row, column))) - sum;
      if (!p.unit_diagonal) value = Divide(value, a[row][row]);
    }
    x[row][Thread()] = value;
    Set(b + p.b.At(row, column), value);
  }
}

// The tile is square, so that a transposed operand uses all of each cache line too.
template <typename T>
void Combine(const CombineArguments& p, Place block) {
  const T alpha = p.alpha.Read<T>();
  const T beta = p.beta.Read<T>();
  const bool has_a = p.multiply || alpha != T{};
  const bool has_b = p.multiply || beta != T{};
  const char* a = has_a ? p.a.Member(block.z) : nullptr;
  const char* b = has_b ? p.b.Member(block.z) : nullptr;
  char* c = p.c.Member(block.z);
  const int64_t row = block.x * kCombineTile + Thread() % kCombineTile;
  if (row >= p.m) return;
  const int64_t end = Min(p.n, (block.y + 1) * kCombineTile);
#pragma nounroll
  for (int64_t column = block.y * kCombineTile + Thread() / kCombineTile; column < end;
       column += kThreads / kCombineTile) {
    const T x = has_a ? p.a.Read<T>(a, row, column) : T{};
    const T y = has_b ? p.b.Read<T>(b, row, column) : T{};
    // Adding an absent term would lose the sign of a zero.
    const T result = p.multiply ? x * y
                     : !has_b   ? Scale(alpha, x)
                     : !has_a   ? Scale(beta, y)
                                : Scale(alpha, x) + Scale(beta, y);
    p.c.Write(c, row, column, result);
  }
}

PTXD_KERNELS(solve, kSolveColumns, SolveArguments, Solve)
PTXD_KERNELS(combine, kThreads, CombineArguments, Combine)

}  // namespace ptxd::blas
