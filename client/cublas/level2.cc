// y = alpha A x + beta y, for every kind of A.
#include "client/blas/blas.h"
#include "client/cublas/routines.h"
#include "client/cublas/structured.h"

namespace ptxd::cublas {
namespace {

// The 16-bit forms have float scalars.
Type ScaleType(const Call& call) {
  return IsComplex(call.type()) ? call.type() : RealOf(call.type());
}

Status CheckPointers(const Call& call, const void* alpha, const void* a, const void* x,
                     const void* beta, const void* y) {
  return call.Check({
      {"alpha", alpha != nullptr},
      {"beta", beta != nullptr},
      {"A", call.IsGiven(a, alpha, ScaleType(call))},
      {"x", call.IsGiven(x, alpha, ScaleType(call))},
      {"y", y != nullptr},
  });
}

// `rest` are hipBLAS's arguments from A on.
template <typename... Arguments>
Status General(Call& call, blas::GemvProblem p, Arguments... rest) {
  PTXD_BLAS_TRY(call.Check({
      {"trans", IsValid(p.op)},
      {"m", p.m >= 0},
      {"n", p.n >= 0},
      {"lda", Holds(p.a.ld, p.m)},
      {"incx", p.x.inc != 0},
      {"incy", p.y.inc != 0},
      {"batchCount", p.batch >= 0},
  }));
  if (p.m == 0 || p.n == 0 || p.batch == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(CheckPointers(call, p.alpha, p.a.data, p.x.data, p.beta, p.y.data));
  if (ScaleType(call) == call.type()) PTXD_FORWARD(call, p.op, p.m, p.n, p.alpha, rest...);
  if (call.routine().float_output) p.y.type = kS;
  return blas::Gemv(call.queue(), p);
}

// `first` are hipBLAS's arguments before x. Those of the shape of A have been checked.
template <typename... Arguments>
Status Special(Call& call, const Structured& a, const void* alpha, const void* x, Size incx,
               const void* beta, void* y, Size incy, Arguments... first) {
  PTXD_BLAS_TRY(call.Check({{"incx", incx != 0}, {"incy", incy != 0}}));
  if (a.rows == 0 || a.columns == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(CheckPointers(call, alpha, a.view.data, x, beta, y));
  PTXD_FORWARD(call, first..., x, incx, beta, y, incy);
  return Apply(call, a, alpha, x, incx, beta, y, incy);
}

}  // namespace

Status Gemv(Call& call, Op op, Size m, Size n, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy) {
  const Type type = call.type();
  return General(call, {op, m, n, alpha, beta, {a, type, lda}, {x, type, incx}, {y, type, incy}}, a,
                 lda, x, incx, beta, y, incy);
}

Status GemvBatched(Call& call, Op op, Size m, Size n, const void* alpha, const void* a, Size lda,
                   const void* x, Size incx, const void* beta, void* y, Size incy, Size batch) {
  const Type type = call.type();
  blas::GemvProblem p{op,   m, n, alpha, beta, {a, type, lda}, {x, type, incx}, {y, type, incy},
                      batch};
  p.a.indirect = p.x.indirect = p.y.indirect = true;
  return General(call, p, a, lda, x, incx, beta, y, incy, batch);
}

Status GemvStridedBatched(Call& call, Op op, Size m, Size n, const void* alpha, const void* a,
                          Size lda, Stride stride_a, const void* x, Size incx, Stride stride_x,
                          const void* beta, void* y, Size incy, Stride stride_y, Size batch) {
  const Type type = call.type();
  return General(call,
                 {op,
                  m,
                  n,
                  alpha,
                  beta,
                  {a, type, lda, stride_a},
                  {x, type, incx, stride_x},
                  {y, type, incy, stride_y},
                  batch},
                 a, lda, stride_a, x, incx, stride_x, beta, y, incy, stride_y, batch);
}

Status Gbmv(Call& call, Op op, Size m, Size n, Size kl, Size ku, const Number* alpha, const void* a,
            Size lda, const void* x, Size incx, const Number* beta, void* y, Size incy) {
  PTXD_BLAS_TRY(call.Check({{"trans", IsValid(op)},
                            {"m", m >= 0},
                            {"n", n >= 0},
                            {"kl", kl >= 0},
                            {"ku", ku >= 0},
                            {"lda", lda > kl + ku}}));
  return Special(call, Operated(Band(call, m, n, kl, ku, a, lda), op), alpha, x, incx, beta, y,
                 incy, op, m, n, kl, ku, alpha, a, lda);
}

Status Symv(Call& call, Fill fill, Size n, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy) {
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(fill)}, {"n", n >= 0}, {"lda", Holds(lda, n)}}));
  return Special(call, Mirrored(call, Triangle(call, fill, n, a, lda)), alpha, x, incx, beta, y,
                 incy, fill, n, alpha, a, lda);
}

Status Sbmv(Call& call, Fill fill, Size n, Size k, const Number* alpha, const void* a, Size lda,
            const void* x, Size incx, const Number* beta, void* y, Size incy) {
  PTXD_BLAS_TRY(
      call.Check({{"uplo", IsValid(fill)}, {"n", n >= 0}, {"k", k >= 0}, {"lda", lda > k}}));
  return Special(call, Mirrored(call, BandTriangle(call, fill, n, k, a, lda)), alpha, x, incx, beta,
                 y, incy, fill, n, k, alpha, a, lda);
}

Status Spmv(Call& call, Fill fill, Size n, const Number* alpha, const void* a, const void* x,
            Size incx, const Number* beta, void* y, Size incy) {
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(fill)}, {"n", n >= 0}}));
  return Special(call, Mirrored(call, PackedTriangle(call, fill, n, a)), alpha, x, incx, beta, y,
                 incy, fill, n, alpha, a);
}

}  // namespace ptxd::cublas
