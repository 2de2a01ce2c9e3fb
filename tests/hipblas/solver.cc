// What hipBLAS takes from rocSOLVER.
#include <algorithm>
#include <functional>
#include <utility>

#include "tests/hipblas/routines.h"

namespace ptxd::test_hipblas {
namespace {

Stored Batch(const Call& call, Data a, Size m, Size n, Size lda) {
  Require(m >= 0 && n >= 0 && lda >= m && (a != nullptr || m * n == 0));
  return Stored{call.type, a, m, n, lda}.Indirect();
}

// Nothing says that rocSOLVER can be captured.
void ForEachMember(const Call& call, Size batch, const std::function<void(Size)>& work) {
  Require(batch >= 0);
  Require(!call.IsCapturing(), kInternalError);
  call.EnterLevel3();
  call.Enqueue([=] {
    for (Size member = 0; member < batch; ++member) work(member);
  });
}

void Accept(int* info) {
  Require(info != nullptr);
  *info = 0;
}

Dense SolveLu(Op op, const Dense& factors, const int* pivots, Dense b) {
  const Size n = factors.rows;
  const bool plain = op == Op::kN;
  const auto exchange = [&] {
    for (Size step = 0; step < n && pivots != nullptr; ++step) {
      const Size i = plain ? step : n - 1 - step;
      for (Size j = 0; j < b.columns; ++j) std::swap(b(i, j), b(pivots[i] - 1, j));
    }
  };
  if (plain) exchange();
  const Dense a = Apply(op, factors);
  b = Solve(a, false, !plain, Solve(a, true, plain, b));
  if (!plain) exchange();
  return b;
}

}  // namespace

void Getrf(const Call& call, Size n, Data a, Size lda, int* pivots, int* infos, Size batch) {
  Require(infos != nullptr || batch == 0);
  ForEachMember(call, batch, [=, matrices = Batch(call, a, n, n, lda)](Size i) {
    Dense matrix = matrices.Read(i);
    const std::vector<int> rows = FactoriseLu(matrix, pivots != nullptr);
    if (pivots != nullptr) std::ranges::copy(rows, pivots + i * n);
    matrices.Write(matrix, i);
    infos[i] = FirstZeroOnDiagonal(matrix);
  });
}

void Getrs(const Call& call, Op op, Size n, Size nrhs, Data a, Size lda, const int* pivots, Data b,
           Size ldb, int* info, Size batch) {
  Accept(info);
  Require(pivots != nullptr || n == 0);
  ForEachMember(
      call, batch,
      [=, factors = Batch(call, a, n, n, lda), sides = Batch(call, b, n, nrhs, ldb)](Size i) {
        sides.Write(SolveLu(op, factors.Read(i), pivots + i * n, sides.Read(i)), i);
      });
}

void Getri(const Call& call, Size n, Data a, Size lda, const int* pivots, Data c, Size ldc,
           int* infos, Size batch) {
  Require(infos != nullptr || batch == 0);
  ForEachMember(
      call, batch,
      [=, factors = Batch(call, a, n, n, lda), inverses = Batch(call, c, n, n, ldc)](Size i) {
        Dense identity(n, n);
        for (Size j = 0; j < n; ++j) identity(j, j) = 1;
        const Dense lu = factors.Read(i);
        inverses.Write(SolveLu(Op::kN, lu, pivots != nullptr ? pivots + i * n : nullptr, identity),
                       i);
        infos[i] = FirstZeroOnDiagonal(lu);
      });
}

void Geqrf(const Call& call, Size m, Size n, Data a, Size lda, Data tau, int* info, Size batch) {
  Accept(info);
  ForEachMember(call, batch,
                [matrices = Batch(call, a, m, n, lda),
                 scales = Batch(call, tau, std::min(m, n), 1, m)](Size i) {
                  Dense matrix = matrices.Read(i);
                  Dense none(0, 0);
                  scales.Write(FactoriseQr(matrix, none), i);
                  matrices.Write(matrix, i);
                });
}

// Only the systems that cuBLAS takes.
void Gels(const Call& call, Op op, Size m, Size n, Size nrhs, Data a, Size lda, Data b, Size ldb,
          int* info, int* infos, Size batch) {
  Accept(info);
  Require(infos != nullptr || batch == 0);
  Require(op == Op::kN && m >= n, kNotSupported);
  ForEachMember(
      call, batch,
      [=, matrices = Batch(call, a, m, n, lda), sides = Batch(call, b, m, nrhs, ldb)](Size i) {
        Dense matrix = matrices.Read(i);
        Dense side = sides.Read(i);
        FactoriseQr(matrix, side);
        matrices.Write(matrix, i);
        sides.Write(Solve(matrix, false, false, side), i);
        infos[i] = FirstZeroOnDiagonal(matrix);
      });
}

}  // namespace ptxd::test_hipblas
