#include <string>
#include <utility>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

PTXD_ON_EVERY_PATH(Level2);

enum Storage { kFull, kBand, kPacked };

Layout TriangleLayout(Storage storage, Fill fill, Diag diag, int n, int k, int padding) {
  const int below = fill == kLower ? k : 0;
  const Layout layout = storage == kFull   ? Layout::Full(n, std::max(n, 1) + padding)
                        : storage == kBand ? Layout::Band(n, below, k - below, k + 1 + padding)
                                           : Layout::Packed(n, fill);
  return layout.Only(fill, diag);
}

// The imaginary part of a Hermitian diagonal is not to be used.
Dense WithNoisyDiagonal(const Dense& a, bool whether) {
  return a.Map([&](int i, int j, Number x) { return i == j && whether ? Number(x.real(), 7) : x; });
}

TEST_P(Level2, MultipliesByAGeneralMatrix) {
  const auto trial = [&](const std::string& stem, Type out, int form) {
    const Op op = DrawOp();
    const int rows = DrawSize(), columns = DrawSize(), batch = form == 0 ? 1 : Draw(0, 3);
    const Type scale = SizeOf(type_) == 2 ? kS : type_;
    const Scalar alpha = DrawScalar(scale, 6), beta = DrawScalar(scale, 3);
    const Operand a = Matrices(type_, rows, columns, op, alpha.value, batch);
    const Operand x = Vectors(type_, columns, alpha.value, batch),
                  y = Vectors(out, rows, beta.value, batch);
    const auto [m, n] = op == kN ? std::pair(rows, columns) : std::pair(columns, rows);
    if (form == 0) {
      Run(stem + "_v2", op, m, n, alpha, a, a.step(), x, x.step(), beta, y, y.step());
    } else if (form == 1) {
      Run(stem + "Batched", op, m, n, alpha, a.pointers(), a.step(), x.pointers(), x.step(), beta,
          y.pointers(), y.step(), batch);
    } else {
      Run(stem + "StridedBatched", op, m, n, alpha, a, a.step(), a.stride(), x, x.step(),
          x.stride(), beta, y, y.step(), y.stride(), batch);
    }
    hipblas_has_it_ = scale == type_ && columns > 0;
    for (int i = 0; i < batch; ++i) {
      ExpectResult(y, columns == 0 ? y[i] : alpha.value * (a[i].Op(op) * x[i]) + beta.value * y[i],
                   i);
    }
  };
  for (const int form : {0, 1, 2}) Trials(kAll, 6, [&] { trial(Typed("gemv"), type_, form); });
  for (const int form : {1, 2}) {
    Trials({kH, kB}, 3, [&] { trial(type_ == kH ? "HSHgemv" : "TSTgemv", type_, form); });
    Trials({kH, kB}, 3, [&] { trial(type_ == kH ? "HSSgemv" : "TSSgemv", kS, form); });
  }
}

TEST_P(Level2, MultipliesByABand) {
  Trials(kAll, 10, [&] {
    const Op op = DrawOp();
    const int m = DrawSize() + 1, n = DrawSize() + 1, below = Draw(0, 4), above = Draw(0, 4);
    const Scalar alpha = DrawScalar(type_, 6), beta = DrawScalar(type_, 3);
    const Dense band(
        m, n, [&](int i, int j) { return i - j > below || j - i > above ? 0 : DrawNumber(type_); });
    const Operand a(type_, Layout::Band(n, below, above, below + above + Draw(1, 3)), band);
    const Operand x = Vector(op == kN ? n : m, alpha.value),
                  y = Vector(op == kN ? m : n, beta.value);
    Run(Typed("gbmv_v2"), op, m, n, below, above, alpha, a, a.step(), x, x.step(), beta, y,
        y.step());
    ExpectResult(y, alpha.value * (band.Op(op) * *x) + beta.value * *y);
  });
}

TEST_P(Level2, MultipliesByASymmetricMatrix) {
  for (const Storage storage : {kFull, kBand, kPacked}) {
    Trials(kAll, 8, [&] {
      const bool hermitian = IsComplex(type_) && (storage != kFull || Draw(0, 1));
      const Fill fill = DrawFill();
      const int n = Draw(0, 15) == 0 ? 131 : DrawSize(), k = storage == kBand ? Draw(0, 4) : n;
      const Scalar alpha = DrawScalar(type_, 6), beta = DrawScalar(type_, 3);
      const Dense whole = DrawMirrored(n, hermitian, k);
      const Operand a(type_, TriangleLayout(storage, fill, CUBLAS_DIAG_NON_UNIT, n, k, Draw(0, 2)),
                      WithNoisyDiagonal(whole, hermitian));
      const Operand x = Vector(n, alpha.value), y = Vector(n, beta.value);
      const auto run = [&](const char* stem, auto... shape) {
        Run(Typed(stem), fill, n, shape..., x, x.step(), beta, y, y.step());
      };
      if (storage == kFull) run(hermitian ? "hemv_v2" : "symv_v2", alpha, a.data(), a.step());
      if (storage == kBand) run(hermitian ? "hbmv_v2" : "sbmv_v2", k, alpha, a.data(), a.step());
      if (storage == kPacked) run(hermitian ? "hpmv_v2" : "spmv_v2", alpha, a.data());
      ExpectResult(y, alpha.value * (whole * *x) + beta.value * *y);
    });
  }
}

TEST_P(Level2, MultipliesAndSolvesWithATriangle) {
  for (const Storage storage : {kFull, kBand, kPacked}) {
    Trials(kAll, 8, [&] {
      const Fill fill = DrawFill();
      const Op op = DrawOp();
      const Diag diag = DrawDiag();
      const int n = Draw(0, 15) == 0 ? 131 : DrawSize(), k = storage == kBand ? Draw(0, 4) : n;
      const Operand a(type_, TriangleLayout(storage, fill, diag, n, k, Draw(0, 2)),
                      DrawTriangle(n, fill, diag, k));
      const Operand x = Vector(n);
      const auto run = [&](const std::string& ending) {
        if (storage == kFull)
          Run(Typed("tr" + ending), fill, op, diag, n, a, a.step(), x, x.step());
        if (storage == kBand)
          Run(Typed("tb" + ending), fill, op, diag, n, k, a, a.step(), x, x.step());
        if (storage == kPacked) Run(Typed("tp" + ending), fill, op, diag, n, a, x, x.step());
      };
      run("mv_v2");
      ExpectResult(x, (*a).Op(op) * *x);
      run("sv_v2");
      ExpectResult(x, *x);
    });
  }
}

TEST_P(Level2, AddsAnOuterProduct) {
  Trials(kAll, 8, [&] {
    const bool conjugate = IsComplex(type_) && Draw(0, 1);
    const int m = DrawSize(), n = DrawSize();
    const Scalar alpha = DrawScalar(type_, 6);
    const Operand x = Vector(m, alpha.value), y = Vector(n, alpha.value), a = Matrix(m, n);
    Run(Typed(!IsComplex(type_) ? "ger_v2"
              : conjugate       ? "gerc_v2"
                                : "geru_v2"),
        m, n, alpha, x, x.step(), y, y.step(), a, a.step());
    ExpectResult(a, *a + alpha.value * (*x * (*y).Op(conjugate ? CUBLAS_OP_C : CUBLAS_OP_T)));
  });
}

TEST_P(Level2, UpdatesATriangle) {
  for (const bool packed : {false, true}) {
    for (const bool two : {false, true}) {
      Trials(kAll, 6, [&] {
        const bool hermitian = IsComplex(type_) && (packed || Draw(0, 1));
        const Op turn = hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
        const Fill fill = DrawFill();
        const int n = DrawSize();
        const Scalar alpha = DrawScalar(hermitian && !two ? RealOf(type_) : type_, 6);
        const Dense whole = DrawMirrored(n, hermitian);
        const Operand a(
            type_,
            TriangleLayout(packed ? kPacked : kFull, fill, CUBLAS_DIAG_NON_UNIT, n, 0, Draw(0, 2)),
            WithNoisyDiagonal(whole, hermitian && alpha.value != 0.0));
        const Operand x = Vector(n, alpha.value), y = Vector(n, alpha.value);
        const std::string name = Typed(std::string(hermitian ? "h" : "s") +
                                       (packed      ? "p"
                                        : hermitian ? "e"
                                                    : "y") +
                                       (two ? "r2_v2" : "r_v2"));
        const auto run = [&](auto... second) {
          packed ? Run(name, fill, n, alpha, x, x.step(), second..., a)
                 : Run(name, fill, n, alpha, x, x.step(), second..., a, a.step());
        };
        two ? run(y.data(), y.step()) : run();
        const Dense term = alpha.value * (*x * (two ? *y : *x).Op(turn));
        ExpectResult(a, whole + (two ? term + term.Op(turn) : term));
      });
    }
  }
}

TEST_P(Level2, PacksAndUnpacks) {
  hipblas_has_it_ = false;
  Trials(kAll, 3, [&] {
    wide_ = false;
    const Fill fill = DrawFill();
    const int n = DrawSize();
    const Dense blank = Dense::Filled(n, n, 0);
    const Operand from(type_, DrawLayout(n, n).Only(fill), DrawDense(type_, n, n));
    const Operand packed(type_, Layout::Packed(n, fill), blank),
        to(type_, DrawLayout(n, n).Only(fill), blank);
    Run(Typed("trttp"), fill, n, from, from.step(), packed);
    ExpectResult(packed, *from);
    Run(Typed("tpttr"), fill, n, packed, to, to.step());
    ExpectResult(to, *from);
  });
}

}  // namespace
}  // namespace ptxd::test
