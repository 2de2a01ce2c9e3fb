#include "tests/hipblas/routines.h"

namespace ptxd::test_hipblas {
namespace {

// The matrix whose op() is m by n.
Stored Operand(Type type, Data a, Size m, Size n, Size lda, Op op = Op::kN) {
  const Stored stored{type, a, op == Op::kN ? m : n, op == Op::kN ? n : m, lda};
  Require(m >= 0 && n >= 0 && lda >= stored.rows);
  return stored;
}

Stored Triangle(const Call& call, Side side, Fill fill, Size m, Size n, Data a, Size lda) {
  const Size k = side == Side::kLeft ? m : n;
  return Operand(call.type, a, k, k, lda).Triangle(fill);
}

bool IsEmpty(const Stored& c, Size batch = 1) {
  Require(batch >= 0);
  return c.rows == 0 || c.columns == 0 || batch == 0;
}

void Multiply(const Call& call, Op op_a, Op op_b, Type scale, Data alpha, const Stored& a,
              const Stored& b, Data beta, const Stored& c, Size batch) {
  if (IsEmpty(c, batch)) return;
  call.EnterLevel3();
  call.Accumulate(
      c, call.Read(alpha, scale), call.Read(beta, scale),
      [=](Size i) { return Apply(op_a, a.Read(i)) * Apply(op_b, b.Read(i)); }, batch);
}

// The ten combinations of hipblasInternalGemmExTypes.
Type ScaleType(Type a, Type b, Type c, Compute compute) {
  using enum Type;
  const bool is_short = a == kH || a == kB;
  Require(a == b, kNotSupported);
  if (compute == Compute::k16F && a == kH && c == kH) return kH;
  if (compute == Compute::k32F && is_short && (c == a || c == kS)) return kS;
  if (compute == Compute::k32I && a == kI8 && c == kI32) return kI32;
  Require(a == c && ((compute == Compute::k32F && RealOf(a) == kS) ||
                     (compute == Compute::k64F && RealOf(a) == kD)),
          kNotSupported);
  return a;
}

// The sum has the mirror image of its product too, if `both`.
void RankK(const Call& call, Fill fill, Op op, Size n, Size k, Data alpha, Type alpha_type, Data a,
           Size lda, Data b, Size ldb, Data beta, Data c, Size ldc, bool both) {
  const Op turn = call.variant ? Op::kC : Op::kT;
  Require(op == Op::kN || op == turn || !IsComplex(call.type));
  const Stored left = Operand(call.type, a, n, k, lda, op);
  const Stored right = Operand(call.type, b, n, k, ldb, op);
  const Stored out = Operand(call.type, c, n, n, ldc).Triangle(fill).Mirrored(call.variant);
  if (IsEmpty(out)) return;
  call.EnterLevel3();
  const Scalar factor = call.Read(alpha, alpha_type);
  const auto product = [=](Size) {
    const Dense term = factor() * (Apply(op, left.Read()) * Apply(turn, Apply(op, right.Read())));
    return both ? term + Apply(turn, term) : term;
  };
  call.Accumulate(
      out, [=] { return Value(factor() != 0.0); },
      call.Read(beta, call.variant ? RealOf(call.type) : call.type), product);
}

void SolveBatch(const Call& call, Side side, Fill fill, Op op, Data alpha, const Stored& a,
                const Stored& b, Size batch) {
  if (IsEmpty(b, batch)) return;
  call.EnterLevel3();
  call.UseWorkspace();
  const bool lower = (fill == Fill::kLower) == (op == Op::kN);
  const auto solve = [=](Size i) {
    const Dense matrix = Apply(op, a.Read(i));
    if (side == Side::kLeft) return Solve(matrix, lower, false, b.Read(i));
    return Apply(Op::kT, Solve(Apply(Op::kT, matrix), !lower, false, Apply(Op::kT, b.Read(i))));
  };
  call.Accumulate(b, call.Read(alpha), Constant(0), solve, batch);
}

}  // namespace

void Gemm(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha, Data a, Size lda,
          Data b, Size ldb, Data beta, Data c, Size ldc) {
  GemmStridedBatched(call, op_a, op_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

void GemmBatched(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha, Data a,
                 Size lda, Data b, Size ldb, Data beta, Data c, Size ldc, Size batch) {
  const Type t = call.type;
  Multiply(call, op_a, op_b, t, alpha, Operand(t, a, m, k, lda, op_a).Indirect(),
           Operand(t, b, k, n, ldb, op_b).Indirect(), beta, Operand(t, c, m, n, ldc).Indirect(),
           batch);
}

void GemmStridedBatched(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha,
                        Data a, Size lda, Stride sa, Data b, Size ldb, Stride sb, Data beta, Data c,
                        Size ldc, Stride sc, Size batch) {
  const Type t = call.type;
  Multiply(call, op_a, op_b, t, alpha, Operand(t, a, m, k, lda, op_a).Strided(sa),
           Operand(t, b, k, n, ldb, op_b).Strided(sb), beta, Operand(t, c, m, n, ldc).Strided(sc),
           batch);
}

void GemmEx(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha, Data a, Type ta,
            Size lda, Data b, Type tb, Size ldb, Data beta, Data c, Type tc, Size ldc,
            Compute compute, Algorithm algorithm) {
  GemmStridedBatchedEx(call, op_a, op_b, m, n, k, alpha, a, ta, lda, 0, b, tb, ldb, 0, beta, c, tc,
                       ldc, 0, 1, compute, algorithm);
}

void GemmBatchedEx(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha, Data a,
                   Type ta, Size lda, Data b, Type tb, Size ldb, Data beta, Data c, Type tc,
                   Size ldc, Size batch, Compute compute, Algorithm) {
  Multiply(call, op_a, op_b, ScaleType(ta, tb, tc, compute), alpha,
           Operand(ta, a, m, k, lda, op_a).Indirect(), Operand(tb, b, k, n, ldb, op_b).Indirect(),
           beta, Operand(tc, c, m, n, ldc).Indirect(), batch);
}

void GemmStridedBatchedEx(const Call& call, Op op_a, Op op_b, Size m, Size n, Size k, Data alpha,
                          Data a, Type ta, Size lda, Stride sa, Data b, Type tb, Size ldb,
                          Stride sb, Data beta, Data c, Type tc, Size ldc, Stride sc, Size batch,
                          Compute compute, Algorithm) {
  Multiply(call, op_a, op_b, ScaleType(ta, tb, tc, compute), alpha,
           Operand(ta, a, m, k, lda, op_a).Strided(sa), Operand(tb, b, k, n, ldb, op_b).Strided(sb),
           beta, Operand(tc, c, m, n, ldc).Strided(sc), batch);
}

void Symm(const Call& call, Side side, Fill fill, Size m, Size n, Data alpha, Data a, Size lda,
          Data b, Size ldb, Data beta, Data c, Size ldc) {
  const Stored square = Triangle(call, side, fill, m, n, a, lda).Mirrored(call.variant);
  const Stored other = Operand(call.type, b, m, n, ldb);
  const bool left = side == Side::kLeft;
  Multiply(call, Op::kN, Op::kN, call.type, alpha, left ? square : other, left ? other : square,
           beta, Operand(call.type, c, m, n, ldc), 1);
}

void Syrk(const Call& call, Fill fill, Op op, Size n, Size k, Data alpha, Data a, Size lda,
          Data beta, Data c, Size ldc) {
  RankK(call, fill, op, n, k, alpha, call.variant ? RealOf(call.type) : call.type, a, lda, a, lda,
        beta, c, ldc, false);
}

void Syr2k(const Call& call, Fill fill, Op op, Size n, Size k, Data alpha, Data a, Size lda, Data b,
           Size ldb, Data beta, Data c, Size ldc) {
  RankK(call, fill, op, n, k, alpha, call.type, a, lda, b, ldb, beta, c, ldc, true);
}

void Syrkx(const Call& call, Fill fill, Op op, Size n, Size k, Data alpha, Data a, Size lda, Data b,
           Size ldb, Data beta, Data c, Size ldc) {
  RankK(call, fill, op, n, k, alpha, call.type, a, lda, b, ldb, beta, c, ldc, false);
}

void Trmm(const Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, Data alpha,
          Data a, Size lda, Data b, Size ldb, Data c, Size ldc) {
  const Stored square = Triangle(call, side, fill, m, n, a, lda).WithDiagonal(diag);
  const Stored other = Operand(call.type, b, m, n, ldb);
  const Stored out = Operand(call.type, c, m, n, ldc);
  if (IsEmpty(out)) return;
  Require(b != c || ldb == ldc);
  call.EnterLevel3();
  call.Accumulate(out, call.Read(alpha), Constant(0), [=](Size) {
    const Dense matrix = Apply(op, square.Read());
    return side == Side::kLeft ? matrix * other.Read() : other.Read() * matrix;
  });
}

void Trsm(const Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n, Data alpha,
          Data a, Size lda, Data b, Size ldb) {
  SolveBatch(call, side, fill, op, alpha,
             Triangle(call, side, fill, m, n, a, lda).WithDiagonal(diag),
             Operand(call.type, b, m, n, ldb), 1);
}

void TrsmBatched(const Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n,
                 Data alpha, Data a, Size lda, Data b, Size ldb, Size batch) {
  SolveBatch(call, side, fill, op, alpha,
             Triangle(call, side, fill, m, n, a, lda).WithDiagonal(diag).Indirect(),
             Operand(call.type, b, m, n, ldb).Indirect(), batch);
}

void Geam(const Call& call, Op op_a, Op op_b, Size m, Size n, Data alpha, Data a, Size lda,
          Data beta, Data b, Size ldb, Data c, Size ldc) {
  const Stored first = Operand(call.type, a, m, n, lda, op_a);
  const Stored second = Operand(call.type, b, m, n, ldb, op_b);
  const Stored out = Operand(call.type, c, m, n, ldc);
  Require((c != a || (lda == ldc && op_a == Op::kN)) && (c != b || (ldb == ldc && op_b == Op::kN)));
  if (IsEmpty(out)) return;
  call.Enqueue([=, x = call.Read(alpha), y = call.Read(beta)] {
    const auto term = [&](Value factor, Op op, const Stored& operand) {
      return factor == 0.0 ? Dense(m, n) : factor * Apply(op, operand.Read());
    };
    out.Write(term(x(), op_a, first) + term(y(), op_b, second));
  });
}

void Dgmm(const Call& call, Side side, Size m, Size n, Data a, Size lda, Data x, Size incx, Data c,
          Size ldc) {
  const bool left = side == Side::kLeft;
  const Stored in = Operand(call.type, a, m, n, lda);
  const Stored out = Operand(call.type, c, m, n, ldc);
  if (IsEmpty(out)) return;
  call.Enqueue([=, vector = Stored::Vector(call.type, x, left ? m : n, incx)] {
    Dense matrix = in.Read();
    const Dense diagonal = vector.Read();
    for (Size i = 0; i < m * n; ++i) matrix.values[i] *= diagonal(left ? i % m : i / m);
    out.Write(matrix);
  });
}

}  // namespace ptxd::test_hipblas
