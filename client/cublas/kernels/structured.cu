// Level 2 on banded, packed, symmetric and triangular matrices, and their conversion to plain ones.
#include "client/cublas/kernels/arguments.h"

namespace ptxd::cublas {

using namespace blas;

// A thread has one row.
template <typename T>
void Apply(const VectorArguments& p, Place block) {
  const int64_t row = block.x * kRowThreads + Thread();
  if (row >= p.a.Rows()) return;
  const T alpha = p.alpha.Read<T>();
  const T beta = p.beta.Read<T>();
  T result = {};
  if (alpha != T{}) {
    const char* x = p.x.Member(0);
    const int64_t end = Min(p.a.Columns(), row + p.a.Above() + 1);
#pragma nounroll
    for (int64_t column = Max<int64_t>(0, row - p.a.Below()); column < end; ++column) {
      result = MultiplyAdd(p.a.Read<T>(row, column), Get<T>(x + p.x.At(column, 0)), result);
    }
    result = Scale(alpha, result);
  }
  char* y = p.y.Member(0) + p.y.At(row, 0);
  Set(y, beta == T{} ? result : result + Scale(beta, Get<T>(y)));
}

// One block takes each unknown in turn out of the rows that are still to come.
template <typename T>
void Substitute(const VectorArguments& p, Place) {
  const int64_t n = p.a.rows;
  const int64_t direction = p.a.Above() == 0 ? 1 : -1;
  const auto x = [&](int64_t row) { return p.x.Member(0) + p.x.At(row, 0); };
#pragma nounroll
  for (int64_t step = 0; step < n; ++step) {
    const int64_t column = direction > 0 ? step : n - 1 - step;
    T known = Get<T>(x(column));
    if (!p.a.unit_diagonal) known = Divide(known, p.a.Read<T>(column, column));
    Barrier();
    if (Thread() == 0) Set(x(column), known);
    const int64_t reach = Min(n - 1 - step, p.a.below + p.a.above);
#pragma nounroll
    for (int64_t distance = 1 + Thread(); distance <= reach; distance += kRowThreads) {
      const int64_t row = column + direction * distance;
      Set(x(row), Get<T>(x(row)) - p.a.Read<T>(row, column) * known);
    }
    Barrier();
  }
}

// A thread has one element.
template <typename T>
void AddRank(const VectorArguments& p, Place block) {
  const int64_t row = block.x * kRowThreads + Thread();
  const int64_t column = block.y;
  const T alpha = p.alpha.Read<T>();
  if (row >= p.a.rows || !p.a.Stores(row, column) || alpha == T{}) return;
  const bool hermitian = p.a.mirror == Mirror::kHermitian;
  const auto term = [&](T factor, const View& left, const View& right) {
    return Scale(factor, left.Read<T>(left.Member(0), row) *
                             Conjugate(right.Read<T>(right.Member(0), column), hermitian));
  };
  char* address = p.a.Address(row, column);
  T sum = Get<T>(address) + term(alpha, p.x, p.y);
  if (p.rank_two) sum = sum + term(Conjugate(alpha, hermitian), p.y, p.x);
  Set(address, hermitian && row == column ? Make<T>(Re(sum)) : sum);
}

template <typename T>
void Convert(const ConvertArguments& p, Place block) {
  const int64_t row = block.x * kRowThreads + Thread();
  const int64_t column = block.y;
  if (row >= p.to.rows || !p.to.Stores(row, column)) return;
  Set(p.to.Address(row, column), p.from.Read<T>(row, column));
}

PTXD_KERNELS(apply, kRowThreads, VectorArguments, Apply)
PTXD_KERNELS(substitute, kRowThreads, VectorArguments, Substitute)
PTXD_KERNELS(add_rank, kRowThreads, VectorArguments, AddRank)
PTXD_KERNELS(convert, kRowThreads, ConvertArguments, Convert)

}  // namespace ptxd::cublas
