// Symmetric products, and operations on matrices element by element.
#include "client/blas/blas.h"
#include "client/cublas/routines.h"
#include "client/cublas/structured.h"

namespace ptxd::cublas {

Status Symm(Call& call, Side side, Fill fill, Size m, Size n, const Number* alpha, const void* a,
            Size lda, const void* b, Size ldb, const Number* beta, void* c, Size ldc) {
  const Type type = call.type();
  const Size k = side == CUBLAS_SIDE_LEFT ? m : n;
  PTXD_BLAS_TRY(call.Check({{"side", IsValid(side)},
                            {"uplo", IsValid(fill)},
                            {"m", m >= 0},
                            {"n", n >= 0},
                            {"lda", Holds(lda, k)},
                            {"ldb", Holds(ldb, m)},
                            {"ldc", Holds(ldc, m)}}));
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"alpha", alpha != nullptr},
                            {"beta", beta != nullptr},
                            {"A", call.IsGiven(a, alpha, type)},
                            {"B", call.IsGiven(b, alpha, type)},
                            {"C", c != nullptr}}));
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, side, fill, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
  return MultiplyByCopy(call, side, Mirrored(call, Triangle(call, fill, k, a, lda)), m, n, alpha,
                        {b, type, ldb}, beta, {c, type, ldc});
}

Status Geam(Call& call, Op op_a, Op op_b, Size m, Size n, const void* alpha, const void* a,
            Size lda, const void* beta, const void* b, Size ldb, void* c, Size ldc) {
  const Type type = call.type();
  PTXD_BLAS_TRY(call.Check({
      {"transa", IsValid(op_a)},
      {"transb", IsValid(op_b)},
      {"m", m >= 0},
      {"n", n >= 0},
      {"lda", Holds(lda, op_a == CUBLAS_OP_N ? m : n)},
      {"ldb", Holds(ldb, op_b == CUBLAS_OP_N ? m : n)},
      {"ldc", Holds(ldc, m)},
  }));
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  // In place, an element must stay where it is.
  PTXD_BLAS_TRY(call.Check({
      {"alpha", alpha != nullptr},
      {"beta", beta != nullptr},
      {"C", c != nullptr},
      {"A", call.IsGiven(a, alpha, type) && (a != c || (op_a == CUBLAS_OP_N && lda == ldc))},
      {"B", call.IsGiven(b, beta, type) && (b != c || (op_b == CUBLAS_OP_N && ldb == ldc))},
  }));
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, op_a, op_b, m, n, alpha, a, lda, beta, b, ldb, c, ldc);
  return blas::Geam(
      call.queue(),
      {op_a, op_b, m, n, alpha, beta, type, {a, type, lda}, {b, type, ldb}, {c, type, ldc}});
}

Status Dgmm(Call& call, Side side, Size m, Size n, const void* a, Size lda, const void* x,
            Size incx, void* c, Size ldc) {
  PTXD_BLAS_TRY(call.Check({{"mode", IsValid(side)},
                            {"m", m >= 0},
                            {"n", n >= 0},
                            {"lda", Holds(lda, m)},
                            {"ldc", Holds(ldc, m)}}));
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"A", a != nullptr}, {"x", x != nullptr}, {"C", c != nullptr}}));
  PTXD_FORWARD(call, side, m, n, a, lda, x, incx, c, ldc);
  const Type type = call.type();
  return blas::Dgmm(call.queue(), side, m, n, {a, type, lda}, {x, type, incx}, {c, type, ldc});
}

}  // namespace ptxd::cublas
