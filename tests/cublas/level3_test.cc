#include <string>
#include <vector>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

PTXD_ON_EVERY_PATH(Level3);

Dense OnSide(Side side, const Dense& square, const Dense& other) {
  return side == kLeft ? square * other : other * square;
}

TEST_P(Level3, MultipliesByASymmetricMatrix) {
  Trials(kAll, 8, [&] {
    const bool hermitian = IsComplex(type_) && Draw(0, 1);
    const Side side = DrawSide();
    const Fill fill = DrawFill();
    const int m = DrawSize(), n = DrawSize(), k = side == kLeft ? m : n;
    const Scalar alpha = DrawScalar(type_, 6), beta = DrawScalar(type_, 3);
    const Operand a(type_, DrawLayout(k, k).Only(fill), DrawMirrored(k, hermitian));
    const Operand b = Matrix(m, n, kN, alpha.value), c = Matrix(m, n, kN, beta.value);
    Run(Typed(hermitian ? "hemm_v2" : "symm_v2"), side, fill, m, n, alpha, a, a.step(), b, b.step(),
        beta, c, c.step());
    ExpectResult(c, alpha.value * OnSide(side, *a, *b) + beta.value * *c);
  });
}

TEST_P(Level3, UpdatesATriangle) {
  for (const std::string form : {"rk_v2", "r2k_v2", "rkx", "rkEx", "rk3mEx"}) {
    const bool ex = form.ends_with("Ex");
    const bool one_factor = ex || form == "rk_v2";
    const auto trial = [&] {
      const bool hermitian = IsComplex(type_) && Draw(0, 1);
      const Op turn = hermitian || (!IsComplex(type_) && Draw(0, 1)) ? CUBLAS_OP_C : CUBLAS_OP_T;
      const Op op = Pick({kN, turn});
      const Fill fill = DrawFill();
      const int n = Draw(0, 15) == 0 ? 70 : DrawSize(), k = DrawSize();
      const Type real = hermitian ? RealOf(type_) : type_;
      const Scalar alpha = DrawScalar(one_factor ? real : type_, 8), beta = DrawScalar(real, 3);
      const Type in = ex ? Pick({kC, CUDA_C_8I}) : type_;
      const Operand a = Matrices(in, n, k, op, alpha.value), b = Matrix(n, k, op, alpha.value);
      const Operand c(
          type_, DrawLayout(n, n).Only(fill),
          beta.value == 0.0 ? Dense::Filled(n, n, {kNan, kNan}) : DrawMirrored(n, hermitian));
      const std::string name = Typed((hermitian ? "he" : "sy") + form);
      if (ex) {
        Run(name, fill, op, n, k, alpha, a, in, a.step(), beta, c, type_, c.step());
      } else if (one_factor) {
        Run(name, fill, op, n, k, alpha, a, a.step(), beta, c, c.step());
      } else {
        Run(name, fill, op, n, k, alpha, a, a.step(), b, b.step(), beta, c, c.step());
      }
      const Dense term = alpha.value * ((*a).Op(op) * (one_factor ? *a : *b).Op(op).Op(turn));
      const Dense sum = (form == "r2k_v2" ? term + term.Op(turn) : term) + beta.value * *c;
      hipblas_has_it_ = in == type_;
      ExpectResult(
          c, sum.Map([&](int i, int j, Number x) { return hermitian && i == j ? x.real() : x; }));
    };
    ex ? Trials({kC}, 6, trial) : Trials(kAll, 8, trial);
  }
}

TEST_P(Level3, MultipliesByATriangle) {
  Trials(kAll, 8, [&] {
    const Side side = DrawSide();
    const Fill fill = DrawFill();
    const Op op = DrawOp();
    const Diag diag = DrawDiag();
    const int m = DrawSize(), n = DrawSize(), k = side == kLeft ? m : n;
    const Scalar alpha = DrawScalar(type_, 8);
    const Operand a(type_, DrawLayout(k, k).Only(fill, diag), DrawTriangle(k, fill, diag));
    const Operand b = Matrix(m, n, kN, alpha.value), other = Matrix(m, n, kN, 0);
    const Operand& c = Draw(0, 1) ? b : other;
    Run(Typed("trmm_v2"), side, fill, op, diag, m, n, alpha, a, a.step(), b, b.step(), c, c.step());
    ExpectResult(c, alpha.value * OnSide(side, (*a).Op(op), *b));
  });
}

TEST_P(Level3, SolvesWithATriangle) {
  Trials(kAll, 16, [&] {
    const Side side = DrawSide();
    const Fill fill = DrawFill();
    const Op op = DrawOp();
    const Diag diag = DrawDiag();
    const bool batched = Draw(0, 1);
    // Our kernels halve one of 70 twice.
    const int k = Draw(0, 3) == 0 ? 70 : DrawSize(), other = Draw(0, 7) == 0 ? 66 : DrawSize();
    const int m = side == kLeft ? k : other, n = side == kLeft ? other : k,
              batch = batched ? Draw(0, 2) : 1;
    const Scalar alpha = DrawScalar(type_, 8);
    std::vector<Dense> triangles, solutions, sides;
    for (int i = 0; i < batch; ++i) {
      triangles.push_back(DrawTriangle(k, fill, diag));
      solutions.push_back(DrawDense(type_, m, n));
      sides.push_back(alpha.value == 0.0 ? Dense::Filled(m, n, kNan)
                                         : OnSide(side, triangles[i].Op(op), solutions[i]));
    }
    const Operand a(type_, DrawLayout(k, k).Only(fill, diag), triangles),
        b(type_, DrawLayout(m, n), sides);
    batched ? Run(Typed("trsmBatched"), side, fill, op, diag, m, n, alpha, a.pointers(), a.step(),
                  b.pointers(), b.step(), batch)
            : Run(Typed("trsm_v2"), side, fill, op, diag, m, n, alpha, a, a.step(), b, b.step());
    for (int i = 0; i < batch; ++i) ExpectResult(b, alpha.value * solutions[i], i);
  });
}

// More blocks than one launch may have.
TEST_P(Level3, SolvesAHugeBatch) {
  constexpr int kBatch = 65540;
  Scalars four(kS, {4}, true);
  const Operand b(kS, Layout::Vector(kBatch, 1), DrawDense(kS, kBatch, 1));
  void** pointers = nullptr;
  ASSERT_EQ(cuMemAllocHost(reinterpret_cast<void**>(&pointers), sizeof(void*) * 2 * kBatch),
            CUDA_SUCCESS);
  for (int i = 0; i < kBatch; ++i) {
    pointers[i] = four.data();
    pointers[kBatch + i] = static_cast<float*>(b.data()) + i;
  }
  Run("StrsmBatched", kLeft, kLower, kN, CUBLAS_DIAG_NON_UNIT, 1, 1, Scalar{kS, 1}, pointers, 1,
      pointers + kBatch, 1, kBatch);
  ExpectResult(b, 0.25 * *b);
  cuMemFreeHost(static_cast<void*>(pointers));
}

TEST_P(Level3, AddsMatrices) {
  Trials(kAll, 8, [&] {
    const Op op_a = DrawOp(), op_b = DrawOp();
    const int m = DrawSize(), n = DrawSize();
    const Scalar alpha = DrawScalar(type_, 4), beta = DrawScalar(type_, 3);
    const Operand a = Matrix(m, n, op_a, alpha.value), b = Matrix(m, n, op_b, beta.value),
                  other = Matrix(m, n, kN, 0);
    const Operand& c = op_a == kN && Draw(0, 1) ? a : other;
    // CuPy transposes so.
    void* second = beta.value == 0.0 && Draw(0, 1) ? nullptr : b.data();
    Run(Typed("geam"), op_a, op_b, m, n, alpha, a, a.step(), beta, second, b.step(), c, c.step());
    ExpectResult(c, alpha.value * (*a).Op(op_a) + beta.value * (*b).Op(op_b));
  });
}

TEST_P(Level3, MultipliesByADiagonal) {
  Trials(kAll, 6, [&] {
    const Side side = DrawSide();
    const int m = DrawSize(), n = DrawSize();
    const Operand a = Matrix(m, n), x = Vector(side == kLeft ? m : n), c = Matrix(m, n, kN, 0);
    Run(Typed("dgmm"), side, m, n, a, a.step(), x, x.step(), c, c.step());
    ExpectResult(c,
                 (*a).Map([&](int i, int j, Number v) { return v * (*x)(side == kLeft ? i : j); }));
  });
}

}  // namespace
}  // namespace ptxd::test
