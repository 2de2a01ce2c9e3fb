#include "tests/hipblas/routines.h"

namespace ptxd::test_hipblas {
namespace {

Stored General(const Call& call, Data a, Size m, Size n, Size lda) {
  Require(m >= 0 && n >= 0 && lda >= std::max<Size>(m, 1));
  return {call.type, a, m, n, lda};
}

Stored Band(const Call& call, Data a, Size m, Size n, Size below, Size above, Size lda) {
  Require(m >= 0 && n >= 0 && below >= 0 && above >= 0 && lda > below + above);
  return Stored{call.type, a, m, n, lda}.Band(below, above);
}

Stored HalfBand(const Call& call, Fill fill, Data a, Size n, Size k, Size lda) {
  return Band(call, a, n, n, fill == Fill::kLower ? k : 0, fill == Fill::kLower ? 0 : k, lda);
}

Stored Packed(const Call& call, Fill fill, Data a, Size n) {
  return General(call, a, n, n, n + 1).Packed(fill);
}

Stored Vector(const Call& call, Data x, Size n, Size inc) {
  Require(inc != 0);
  return Stored::Vector(call.type, x, n, inc);
}

// Gives the vectors their lengths.
void Multiply(const Call& call, Op op, const Stored& a, Data alpha, Stored x, Data beta, Stored y,
              Size batch = 1) {
  Require(batch >= 0);
  if (a.rows == 0 || a.columns == 0 || batch == 0) return;
  x.rows = x.lower = op == Op::kN ? a.columns : a.rows;
  y.rows = y.lower = op == Op::kN ? a.rows : a.columns;
  call.Accumulate(
      y, call.Read(alpha), call.Read(beta),
      [=](Size i) { return Apply(op, a.Read(i)) * x.Read(i); }, batch);
}

void MultiplyMirrored(const Call& call, const Stored& a, Data alpha, Data x, Size incx, Data beta,
                      Data y, Size incy) {
  Multiply(call, Op::kN, a.Mirrored(call.variant), alpha, Vector(call, x, 0, incx), beta,
           Vector(call, y, 0, incy));
}

void Triangular(const Call& call, Fill fill, Op op, const Stored& a, Data x, Size incx) {
  const Stored vector = Vector(call, x, a.rows, incx);
  if (a.rows == 0) return;
  call.UseWorkspace();
  call.Enqueue([=, solve = call.variant] {
    const Dense matrix = Apply(op, a.Read());
    const bool lower = (fill == Fill::kLower) == (op == Op::kN);
    vector.Write(solve ? Solve(matrix, lower, false, vector.Read()) : matrix * vector.Read());
  });
}

// A += alpha x y^H, and with `both`, its mirror image.
void Update(const Call& call, const Stored& a, Data alpha, Type alpha_type, const Stored& x,
            const Stored& y, bool both) {
  if (a.rows == 0 || a.columns == 0) return;
  const Scalar factor = call.Read(alpha, alpha_type);
  call.Enqueue([=, op = call.variant ? Op::kC : Op::kT] {
    if (factor() == 0.0) return;
    const Dense term = factor() * (x.Read() * Apply(op, y.Read()));
    a.Write(a.Read() + (both ? term + Apply(op, term) : term));
  });
}

void RankOne(const Call& call, const Stored& a, Data alpha, Data x, Size incx) {
  const Stored vector = Vector(call, x, a.rows, incx);
  Update(call, a.Mirrored(call.variant), alpha, call.variant ? RealOf(call.type) : call.type,
         vector, vector, false);
}

void RankTwo(const Call& call, const Stored& a, Data alpha, Data x, Size incx, Data y, Size incy) {
  Update(call, a.Mirrored(call.variant), alpha, call.type, Vector(call, x, a.rows, incx),
         Vector(call, y, a.rows, incy), true);
}

}  // namespace

void Gemv(const Call& call, Op op, Size m, Size n, Data alpha, Data a, Size lda, Data x, Size incx,
          Data beta, Data y, Size incy) {
  GemvStridedBatched(call, op, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, 1);
}

void GemvBatched(const Call& call, Op op, Size m, Size n, Data alpha, Data a, Size lda, Data x,
                 Size incx, Data beta, Data y, Size incy, Size batch) {
  Multiply(call, op, General(call, a, m, n, lda).Indirect(), alpha,
           Vector(call, x, 0, incx).Indirect(), beta, Vector(call, y, 0, incy).Indirect(), batch);
}

void GemvStridedBatched(const Call& call, Op op, Size m, Size n, Data alpha, Data a, Size lda,
                        Stride sa, Data x, Size incx, Stride sx, Data beta, Data y, Size incy,
                        Stride sy, Size batch) {
  Multiply(call, op, General(call, a, m, n, lda).Strided(sa), alpha,
           Vector(call, x, 0, incx).Strided(sx), beta, Vector(call, y, 0, incy).Strided(sy), batch);
}

void Gbmv(const Call& call, Op op, Size m, Size n, Size kl, Size ku, Data alpha, Data a, Size lda,
          Data x, Size incx, Data beta, Data y, Size incy) {
  Multiply(call, op, Band(call, a, m, n, kl, ku, lda), alpha, Vector(call, x, 0, incx), beta,
           Vector(call, y, 0, incy));
}

void Symv(const Call& call, Fill fill, Size n, Data alpha, Data a, Size lda, Data x, Size incx,
          Data beta, Data y, Size incy) {
  MultiplyMirrored(call, General(call, a, n, n, lda).Triangle(fill), alpha, x, incx, beta, y, incy);
}

void Sbmv(const Call& call, Fill fill, Size n, Size k, Data alpha, Data a, Size lda, Data x,
          Size incx, Data beta, Data y, Size incy) {
  MultiplyMirrored(call, HalfBand(call, fill, a, n, k, lda), alpha, x, incx, beta, y, incy);
}

void Spmv(const Call& call, Fill fill, Size n, Data alpha, Data a, Data x, Size incx, Data beta,
          Data y, Size incy) {
  MultiplyMirrored(call, Packed(call, fill, a, n), alpha, x, incx, beta, y, incy);
}

void Trmv(const Call& call, Fill fill, Op op, Diag diag, Size n, Data a, Size lda, Data x,
          Size incx) {
  Triangular(call, fill, op, General(call, a, n, n, lda).Triangle(fill).WithDiagonal(diag), x,
             incx);
}

void Tbmv(const Call& call, Fill fill, Op op, Diag diag, Size n, Size k, Data a, Size lda, Data x,
          Size incx) {
  Triangular(call, fill, op, HalfBand(call, fill, a, n, k, lda).WithDiagonal(diag), x, incx);
}

void Tpmv(const Call& call, Fill fill, Op op, Diag diag, Size n, Data a, Data x, Size incx) {
  Triangular(call, fill, op, Packed(call, fill, a, n).WithDiagonal(diag), x, incx);
}

void Ger(const Call& call, Size m, Size n, Data alpha, Data x, Size incx, Data y, Size incy, Data a,
         Size lda) {
  Update(call, General(call, a, m, n, lda), alpha, call.type, Vector(call, x, m, incx),
         Vector(call, y, n, incy), false);
}

void Syr(const Call& call, Fill fill, Size n, Data alpha, Data x, Size incx, Data a, Size lda) {
  RankOne(call, General(call, a, n, n, lda).Triangle(fill), alpha, x, incx);
}

void Spr(const Call& call, Fill fill, Size n, Data alpha, Data x, Size incx, Data a) {
  RankOne(call, Packed(call, fill, a, n), alpha, x, incx);
}

void Syr2(const Call& call, Fill fill, Size n, Data alpha, Data x, Size incx, Data y, Size incy,
          Data a, Size lda) {
  RankTwo(call, General(call, a, n, n, lda).Triangle(fill), alpha, x, incx, y, incy);
}

void Spr2(const Call& call, Fill fill, Size n, Data alpha, Data x, Size incx, Data y, Size incy,
          Data a) {
  RankTwo(call, Packed(call, fill, a, n), alpha, x, incx, y, incy);
}

}  // namespace ptxd::test_hipblas
