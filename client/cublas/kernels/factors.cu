// LU and QR in LAPACK's forms, with a block for each matrix of a batch.
#include "client/cublas/kernels/arguments.h"

namespace ptxd::cublas {

using namespace blas;

inline int Threads() { return __nvvm_read_ptx_sreg_ntid_x(); }

// One matrix of a batch.
template <typename T>
struct Member {
  Member(const View& view, int64_t member) : data(view.Member(member)), step(view.column_step) {}

  char* Address(int row, int column) const { return data + row * sizeof(T) + column * step; }
  T operator()(int row, int column) const { return Get<T>(Address(row, column)); }
  void Put(int row, int column, T value) const { Set(Address(row, column), value); }
  void Swap(int row, int other, int column) const {
    const T value = (*this)(row, column);
    Put(row, column, (*this)(other, column));
    Put(other, column, value);
  }

  char* data;
  int64_t step;
};

// Gives every thread the combination of the values of the first `count`.
template <typename Value, typename Combine>
Value Gather(Value value, int count, Combine combine) {
  PTXD_SHARED Value values[kMostFactorThreads];
  values[Thread()] = value;
  Barrier();
  value = values[0];
#pragma nounroll
  for (int i = 1; i < Min(count, Threads()); ++i) value = combine(value, values[i]);
  Barrier();
  return value;
}

template <typename T>
Real<T> Magnitude(T x) {
  return Abs(Re(x)) + Abs(Im(x));
}

template <typename T>
void ReportZeroDiagonal(const FactorArguments& p, int64_t member) {
  if (p.infos == nullptr) return;
  const Member<T> a(p.a, member);
  int found = 0;
#pragma nounroll
  for (int i = Min(p.m, p.n); i > 0; --i) {
    if (a(i - 1, i - 1) == T{}) found = i;
  }
  p.infos[member] = found;
}

template <typename R>
struct Candidate {
  R magnitude;
  int row;
};

// The first row of the greatest magnitude, from the diagonal down.
template <typename T>
int FindPivot(const Member<T>& a, int n, int column) {
  using Row = Candidate<Real<T>>;
  const auto better = [](Row x, Row y) {
    return y.magnitude > x.magnitude || (y.magnitude == x.magnitude && y.row < x.row) ? y : x;
  };
  Row best{-1, column};
#pragma nounroll
  for (int row = column + Thread(); row < n; row += Threads()) {
    best = better(best, {Magnitude(a(row, column)), row});
  }
  return Gather(best, n - column, better).row;
}

template <typename T>
void Lu(const FactorArguments& p, Place block) {
  const Member<T> a(p.a, block.x);
  const int n = p.n;
#pragma nounroll
  for (int j = 0; j < n; ++j) {
    if (p.pivots != nullptr) {
      const int pivot = FindPivot(a, n, j);
      if (Thread() == 0) p.pivots[block.x * n + j] = pivot + 1;
#pragma nounroll
      for (int column = Thread(); column < n; column += Threads()) a.Swap(j, pivot, column);
      Barrier();
    }
    if (const T diagonal = a(j, j); diagonal != T{}) {
#pragma nounroll
      for (int row = j + 1 + Thread(); row < n; row += Threads()) {
        a.Put(row, j, Divide(a(row, j), diagonal));
      }
    }
    Barrier();
#pragma nounroll
    for (int column = j + 1 + Thread() / 32; column < n; column += Threads() / 32) {
#pragma nounroll
      for (int row = j + 1 + Thread() % 32; row < n; row += 32) {
        a.Put(row, column, a(row, column) - a(row, j) * a(j, column));
      }
    }
    Barrier();
  }
  if (Thread() == 0) ReportZeroDiagonal<T>(p, block.x);
}

// Makes the reflector I - tau v v^H that clears column j below the diagonal, leaves v there, and
// returns tau. The sum of squares is scaled, so that it neither overflows nor vanishes.
template <typename T>
T Reflect(const Member<T>& a, int m, int j) {
  using R = Real<T>;
  const T alpha = a(j, j);
  const auto greater = [](R x, R y) { return y > x || y != y ? y : x; };
  R scale = Abs(Im(alpha));
#pragma nounroll
  for (int row = j + 1 + Thread(); row < m; row += Threads()) {
    scale = greater(scale, Magnitude(a(row, j)));
  }
  scale = Gather(scale, m - j, greater);
  if (scale == 0) return {};
  scale = greater(scale, Abs(Re(alpha)));
  R sum = 0;
#pragma nounroll
  for (int row = j + Thread(); row < m; row += Threads()) {
    const R re = Re(a(row, j)) / scale;
    const R im = Im(a(row, j)) / scale;
    sum += re * re + im * im;
  }
  const R norm = scale * Sqrt(Gather(sum, m - j, [](R x, R y) { return x + y; }));
  const T beta = Make<T>(__builtin_signbit(Re(alpha)) ? norm : -norm);
#pragma nounroll
  for (int row = j + Thread(); row < m; row += Threads()) {
    a.Put(row, j, row == j ? beta : Divide(a(row, j), alpha - beta));
  }
  Barrier();
  return Divide(beta - alpha, beta);
}

// Also replaces B with Q^H B.
template <typename T>
void Qr(const FactorArguments& p, Place block) {
  const Member<T> a(p.a, block.x);
  const Member<T> b(p.b, block.x);
  const int m = p.m;
#pragma nounroll
  for (int j = 0; j < Min(p.m, p.n); ++j) {
    const T tau = Reflect(a, m, j);
    if (Thread() == 0 && p.tau.data != nullptr) Member<T>(p.tau, block.x).Put(j, 0, tau);
#pragma nounroll
    for (int64_t i = j + 1 + Thread(); i < p.n + p.b_columns && tau != T{}; i += Threads()) {
      const Member<T> target = i < p.n ? a : b;
      const int column = i < p.n ? i : i - p.n;
      T sum = target(j, column);
#pragma nounroll
      for (int row = j + 1; row < m; ++row) {
        sum = MultiplyAdd(Conjugate(a(row, j)), target(row, column), sum);
      }
      sum = Conjugate(tau) * sum;
      target.Put(j, column, target(j, column) - sum);
#pragma nounroll
      for (int row = j + 1; row < m; ++row) {
        target.Put(row, column, target(row, column) - a(row, j) * sum);
      }
    }
    Barrier();
  }
  if (Thread() == 0) ReportZeroDiagonal<T>(p, block.x);
}

// A thread has one column of B.
template <typename T>
void Interchange(const FactorArguments& p, Place block) {
  const int64_t column = block.y * kRowThreads + Thread();
  if (column >= p.b_columns) return;
  if (column == 0) ReportZeroDiagonal<T>(p, block.x);
  const Member<T> b(p.b, block.x);
  const int n = p.n;
#pragma nounroll
  for (int row = 0; row < n && p.identity; ++row) b.Put(row, column, Make<T>(row == column));
#pragma nounroll
  for (int step = 0; step < n && p.pivots != nullptr; ++step) {
    const int row = p.backwards ? n - 1 - step : step;
    b.Swap(row, p.pivots[block.x * n + row] - 1, column);
  }
}

PTXD_KERNELS(lu, kMostFactorThreads, FactorArguments, Lu)
PTXD_KERNELS(qr, kMostFactorThreads, FactorArguments, Qr)
PTXD_KERNELS(interchange, kRowThreads, FactorArguments, Interchange)

}  // namespace ptxd::cublas
