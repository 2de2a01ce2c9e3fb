// Updates of rank 1, 2, k and 2k.
#include <cstring>
#include <functional>
#include <utility>

#include "client/blas/blas.h"
#include "client/cublas/routines.h"
#include "client/cublas/structured.h"

namespace ptxd::cublas {
namespace {

// `lda` is absent for a packed matrix.
template <typename... Ld>
Status RankOne(Call& call, Fill fill, const Structured& a, const void* alpha, const void* x,
               Size incx, Ld... lda) {
  const Size n = a.rows;
  const Type scale = call.conjugate() ? RealOf(call.type()) : call.type();
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(fill)},
                            {"n", n >= 0},
                            {"incx", incx != 0},
                            {"lda", (Holds(lda, n) && ...)}}));
  if (n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(call.Check({{"alpha", alpha != nullptr},
                            {"x", call.IsGiven(x, alpha, scale)},
                            {"A", call.IsGiven(a.view.data, alpha, scale)}}));
  PTXD_FORWARD(call, fill, n, alpha, x, incx, a.view.data, lda...);
  return AddRank(call, Mirrored(call, a), {alpha, scale}, x, incx);
}

Status CheckRankTwo(const Call& call, const void* alpha, const void* x, const void* y,
                    const void* a) {
  const Type type = call.type();
  return call.Check({{"alpha", alpha != nullptr},
                     {"x", call.IsGiven(x, alpha, type)},
                     {"y", call.IsGiven(y, alpha, type)},
                     {"A", call.IsGiven(a, alpha, type)}});
}

template <typename... Ld>
Status RankTwo(Call& call, Fill fill, const Structured& a, const void* alpha, const void* x,
               Size incx, const void* y, Size incy, Ld... lda) {
  const Size n = a.rows;
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(fill)},
                            {"n", n >= 0},
                            {"incx", incx != 0},
                            {"incy", incy != 0},
                            {"lda", (Holds(lda, n) && ...)}}));
  if (n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(CheckRankTwo(call, alpha, x, y, a.view.data));
  PTXD_FORWARD(call, fill, n, alpha, x, incx, y, incy, a.view.data, lda...);
  return AddRank(call, Mirrored(call, a), {alpha, call.type()}, x, incx, y, incy);
}

// C = alpha op(A) op(B)^H + beta C on one triangle, or with ^T.
blas::GemmProblem OnTriangle(const Call& call, Fill fill, Op op, Size n, Size k, const void* alpha,
                             const blas::Matrix& a, const blas::Matrix& b, const void* beta,
                             const blas::Matrix& c) {
  // There is one way to transpose for each routine, whichever the caller names.
  const Op turn = call.conjugate() ? CUBLAS_OP_C : CUBLAS_OP_T;
  return {.op_a = op == CUBLAS_OP_T || op == CUBLAS_OP_C ? turn : op,
          .op_b = op == CUBLAS_OP_N ? turn : CUBLAS_OP_N,
          .m = n,
          .n = n,
          .k = k,
          .alpha = alpha,
          .beta = beta,
          .a = a,
          .b = b,
          .c = c,
          .compute = ComputeTypeOf(call.type()),
          .fill = fill,
          .real_beta = call.conjugate(),
          .real_diagonal = call.conjugate()};
}

Status CheckRankK(const Call& call, const blas::GemmProblem& p) {
  const Size rows = p.op_a == CUBLAS_OP_N ? p.n : p.k;
  PTXD_BLAS_TRY(call.Check({{"uplo", IsValid(p.fill)},
                            {"trans", IsValid(p.op_a)},
                            {"n", p.n >= 0},
                            {"k", p.k >= 0},
                            {"lda", Holds(p.a.ld, rows)},
                            {"ldb", Holds(p.b.ld, rows)},
                            {"ldc", Holds(p.c.ld, p.n)}}));
  if (p.n == 0) return CUBLAS_STATUS_SUCCESS;
  const Type scale = p.real_alpha ? RealOf(call.type()) : call.type();
  return call.Check({{"alpha", p.alpha != nullptr},
                     {"beta", p.beta != nullptr},
                     {"A", p.k == 0 || call.IsGiven(p.a.data, p.alpha, scale)},
                     {"B", p.k == 0 || call.IsGiven(p.b.data, p.alpha, scale)},
                     {"C", p.c.data != nullptr}});
}

// Gives `body` the conjugate of a scalar, on the side where that is.
Status WithConjugate(const Call& call, const void* scalar,
                     const std::function<Status(const void*)>& body) {
  const Type type = call.type();
  if (call.queue().scalars_on_device) {
    return WithPlainCopy(call, Operated(Plain(call, 1, 1, scalar, 1), CUBLAS_OP_C),
                         [&](const blas::Matrix& copy) { return body(copy.data); });
  }
  const auto with = [&](auto value) {
    std::memcpy(&value, scalar, sizeof value);
    value.im = -value.im;
    return body(&value);
  };
  return type == kZ ? with(blas::Complex<double>{}) : with(blas::Complex<float>{});
}

// With `mirrored`, the mirror image of the product is added too.
Status TwoFactors(Call& call, blas::GemmProblem p, bool mirrored) {
  PTXD_BLAS_TRY(CheckRankK(call, p));
  if (p.n == 0) return CUBLAS_STATUS_SUCCESS;
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, p.fill, p.op_a, p.n, p.k, p.alpha, p.a.data, p.a.ld, p.b.data, p.b.ld, p.beta,
               p.c.data, p.c.ld);
  PTXD_BLAS_TRY(blas::Gemm(call.queue(), p));
  if (!mirrored) return CUBLAS_STATUS_SUCCESS;
  std::swap(p.a, p.b);
  p.beta = One(call.type());
  const auto add = [&](const void* alpha) {
    p.alpha = alpha;
    return blas::Gemm(call.queue(), p, {.beta_on_host = true});
  };
  return call.conjugate() ? WithConjugate(call, p.alpha, add) : add(p.alpha);
}

}  // namespace

Status Ger(Call& call, Size m, Size n, const Number* alpha, const void* x, Size incx, const void* y,
           Size incy, void* a, Size lda) {
  PTXD_BLAS_TRY(call.Check({{"m", m >= 0},
                            {"n", n >= 0},
                            {"incx", incx != 0},
                            {"incy", incy != 0},
                            {"lda", Holds(lda, m)}}));
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(CheckRankTwo(call, alpha, x, y, a));
  PTXD_FORWARD(call, m, n, alpha, x, incx, y, incy, a, lda);
  const Type type = call.type();
  return blas::Ger(call.queue(), m, n, alpha, {x, type, incx}, {y, type, incy}, call.conjugate(),
                   {a, type, lda});
}

Status Syr(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx, void* a,
           Size lda) {
  return RankOne(call, fill, Triangle(call, fill, n, a, lda), alpha, x, incx, lda);
}

Status Her(Call& call, Fill fill, Size n, const Real* alpha, const void* x, Size incx, void* a,
           Size lda) {
  return RankOne(call, fill, Triangle(call, fill, n, a, lda), alpha, x, incx, lda);
}

Status Spr(Call& call, Fill fill, Size n, const Real* alpha, const void* x, Size incx, void* a) {
  return RankOne(call, fill, PackedTriangle(call, fill, n, a), alpha, x, incx);
}

Status Syr2(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx,
            const void* y, Size incy, void* a, Size lda) {
  return RankTwo(call, fill, Triangle(call, fill, n, a, lda), alpha, x, incx, y, incy, lda);
}

Status Spr2(Call& call, Fill fill, Size n, const Number* alpha, const void* x, Size incx,
            const void* y, Size incy, void* a) {
  return RankTwo(call, fill, PackedTriangle(call, fill, n, a), alpha, x, incx, y, incy);
}

Status Syrk(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
            Size lda, const Number* beta, void* c, Size ldc) {
  return SyrkEx(call, fill, op, n, k, alpha, a, call.type(), lda, beta, c, call.type(), ldc);
}

Status Herk(Call& call, Fill fill, Op op, Size n, Size k, const Real* alpha, const void* a,
            Size lda, const Real* beta, void* c, Size ldc) {
  return SyrkEx(call, fill, op, n, k, alpha, a, call.type(), lda, beta, c, call.type(), ldc);
}

Status SyrkEx(Call& call, Fill fill, Op op, Size n, Size k, const void* alpha, const void* a,
              Type a_type, Size lda, const void* beta, void* c, Type c_type, Size ldc) {
  const blas::Matrix factor{a, a_type, lda};
  blas::GemmProblem p =
      OnTriangle(call, fill, op, n, k, alpha, factor, factor, beta, {c, c_type, ldc});
  p.real_alpha = call.conjugate();
  PTXD_BLAS_TRY(CheckRankK(call, p));
  if (c_type != call.type()) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (n == 0) return CUBLAS_STATUS_SUCCESS;
  call.AvoidCapturingDeviceScalars();
  if (a_type == c_type) PTXD_FORWARD(call, fill, p.op_a, n, k, alpha, a, lda, beta, c, ldc);
  return blas::Gemm(call.queue(), p);
}

Status Syr2k(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
             Size lda, const void* b, Size ldb, const Number* beta, void* c, Size ldc) {
  const Type type = call.type();
  return TwoFactors(
      call,
      OnTriangle(call, fill, op, n, k, alpha, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}),
      /*mirrored=*/true);
}

Status Her2k(Call& call, Fill fill, Op op, Size n, Size k, const Number* alpha, const void* a,
             Size lda, const void* b, Size ldb, const Real* beta, void* c, Size ldc) {
  return Syr2k(call, fill, op, n, k, alpha, a, lda, b, ldb, reinterpret_cast<const Number*>(beta),
               c, ldc);
}

Status Syrkx(Call& call, Fill fill, Op op, Size n, Size k, const void* alpha, const void* a,
             Size lda, const void* b, Size ldb, const void* beta, void* c, Size ldc) {
  const Type type = call.type();
  return TwoFactors(
      call,
      OnTriangle(call, fill, op, n, k, alpha, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}),
      /*mirrored=*/false);
}

}  // namespace ptxd::cublas
