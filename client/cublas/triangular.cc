// Products, solves and conversions with a triangular matrix.
#include "client/blas/blas.h"
#include "client/cublas/routines.h"
#include "client/cublas/structured.h"

namespace ptxd::cublas {
namespace {

// `shape` are hipBLAS's arguments between n and x.
template <typename... Arguments>
Status OnVector(Call& call, Fill fill, Op op, Diag diag, const Structured& a, void* x, Size incx,
                Arguments... shape) {
  const Size n = a.rows;
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(fill)},
                            {"trans", IsValid(op)},
                            {"diag", IsValid(diag)},
                            {"n", n >= 0},
                            {"incx", incx != 0}}));
  if (n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"A", a.view.data != nullptr}, {"x", x != nullptr}}));
  PTXD_FORWARD(call, fill, op, diag, n, shape..., x, incx);
  return (call.routine().solve ? Substitute : ApplyInPlace)(call, Operated(a, op, diag), x, incx);
}

Status CheckShape(const Call& call, const blas::TrsmProblem& p) {
  return call.Check({
      {"side", IsValid(p.side)},
      {"uplo", IsValid(p.fill)},
      {"trans", IsValid(p.op)},
      {"diag", IsValid(p.diag)},
      {"m", p.m >= 0},
      {"n", p.n >= 0},
      {"lda", Holds(p.a.ld, p.side == CUBLAS_SIDE_LEFT ? p.m : p.n)},
      {"ldb", Holds(p.b.ld, p.m)},
      {"batchCount", p.batch >= 0},
  });
}

template <typename... Batch>
Status Solve(Call& call, const blas::TrsmProblem& p, Batch... batch) {
  PTXD_BLAS_TRY(CheckShape(call, p));
  if (p.m == 0 || p.n == 0 || p.batch == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"alpha", p.alpha != nullptr},
                            {"A", call.IsGiven(p.a.data, p.alpha, call.type())},
                            {"B", p.b.data != nullptr}}));
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, p.side, p.fill, p.op, p.diag, p.m, p.n, p.alpha, p.a.data, p.a.ld, p.b.data,
               p.b.ld, batch...);
  return blas::Trsm(call.queue(), p);
}

Status CheckConversion(const Call& call, Fill fill, Size n, const void* a, Size lda,
                       const void* packed) {
  return call.Check({{"uplo", IsValid(fill)},
                     {"n", n >= 0},
                     {"lda", Holds(lda, n)},
                     {"A", n == 0 || a != nullptr},
                     {"AP", n == 0 || packed != nullptr}});
}

}  // namespace

Status Trmv(Call& call, Fill fill, Op op, Diag diag, Size n, const void* a, Size lda, void* x,
            Size incx) {
  PTXD_BLAS_TRY(call.Check({{"lda", Holds(lda, n)}}));
  return OnVector(call, fill, op, diag, Triangle(call, fill, n, a, lda), x, incx, a, lda);
}

Status Tbmv(Call& call, Fill fill, Op op, Diag diag, Size n, Size k, const void* a, Size lda,
            void* x, Size incx) {
  PTXD_BLAS_TRY(call.Check({{"k", k >= 0}, {"lda", lda > k}}));
  return OnVector(call, fill, op, diag, BandTriangle(call, fill, n, k, a, lda), x, incx, k, a, lda);
}

Status Tpmv(Call& call, Fill fill, Op op, Diag diag, Size n, const void* a, void* x, Size incx) {
  return OnVector(call, fill, op, diag, PackedTriangle(call, fill, n, a), x, incx, a);
}

Status Trmm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, const Number* alpha,
            const void* a, Size lda, const void* b, Size ldb, void* c, Size ldc) {
  const Type type = call.type();
  PTXD_BLAS_TRY(
      CheckShape(call, {side, fill, op, diag, m, n, alpha, {a, type, lda}, {b, type, ldb}}));
  PTXD_BLAS_TRY(call.Check({{"ldc", Holds(ldc, m)}}));
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"alpha", alpha != nullptr},
                            {"A", call.IsGiven(a, alpha, type)},
                            {"B", call.IsGiven(b, alpha, type)},
                            {"C", c != nullptr}}));
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, side, fill, op, diag, m, n, alpha, a, lda, b, ldb, c, ldc);

  const bool left = side == CUBLAS_SIDE_LEFT;
  const Structured triangle = Operated(Triangle(call, fill, left ? m : n, a, lda), op, diag);
  const auto multiply = [&](const blas::Matrix& other) {
    return MultiplyByCopy(call, side, triangle, m, n, alpha, other, nullptr, {c, type, ldc});
  };
  return b == c ? WithPlainCopy(call, Plain(call, m, n, b, ldb), multiply)
                : multiply({b, type, ldb});
}

Status Trsm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, const Number* alpha,
            const void* a, Size lda, void* b, Size ldb) {
  const Type type = call.type();
  return Solve(call, {side, fill, op, diag, m, n, alpha, {a, type, lda}, {b, type, ldb}});
}

Status TrsmBatched(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n,
                   const void* alpha, const void* a, Size lda, void* b, Size ldb, Size batch) {
  const Type type = call.type();
  return Solve(
      call,
      {side, fill, op, diag, m, n, alpha, Pointers(a, type, lda), Pointers(b, type, ldb), batch},
      batch);
}

Status Tpttr(Call& call, Fill fill, Size n, const void* packed, void* a, Size lda) {
  PTXD_BLAS_TRY(CheckConversion(call, fill, n, a, lda, packed));
  return Convert(call, PackedTriangle(call, fill, n, packed), Triangle(call, fill, n, a, lda));
}

Status Trttp(Call& call, Fill fill, Size n, const void* a, Size lda, void* packed) {
  PTXD_BLAS_TRY(CheckConversion(call, fill, n, a, lda, packed));
  return Convert(call, Triangle(call, fill, n, a, lda), PackedTriangle(call, fill, n, packed));
}

}  // namespace ptxd::cublas
