#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

PTXD_ON_EVERY_PATH(Level1);

// Our kernels reduce so many in two passes.
constexpr int kLong = 9000;

// Snrm2, and Scnrm2.
std::string Reducing(Type type, const std::string& stem) {
  return (type == kS ? "S" : type == kD ? "D" : type == kC ? "Sc" : "Dz") + stem + "_v2";
}

Type Execution(Type type) { return type == kH || type == kB ? kS : type; }
double Magnitude(Number x) { return std::abs(x.real()) + std::abs(x.imag()); }

TEST_P(Level1, ScalesAndAdds) {
  Trials(kAll, 8, [&] {
    const int n = DrawSize() * 9;
    const Scalar alpha = DrawScalar(type_, 6);
    const Operand x = Vector(n, alpha.value), y = Vector(n);
    Run(Typed("axpy_v2"), n, alpha, x, x.step(), y, y.step());
    ExpectResult(y, alpha.value * *x + *y);

    const bool by_real = IsComplex(type_) && Draw(0, 1);
    const Scalar factor = DrawScalar(by_real ? RealOf(type_) : type_, 6);
    const Operand z = Vector(n);
    Run(Typed(!by_real      ? "scal_v2"
              : type_ == kC ? "sscal_v2"
                            : "dscal_v2"),
        n, factor, z, z.step());
    ExpectResult(z, z.step() > 0 ? factor.value * *z : *z);
  });
  Trials({kH, kB, kS, kD, kC, kZ}, 4, [&] {
    const int n = DrawSize();
    const Scalar alpha = DrawScalar(Execution(type_), 6);
    const Operand x = Vector(n), y = Vector(n);
    Run("AxpyEx", n, alpha, alpha.type, x, type_, x.step(), y, type_, y.step(), alpha.type);
    ExpectResult(y, alpha.value * *x + *y);
    Run("ScalEx", n, alpha, alpha.type, x, type_, x.step(), alpha.type);
    ExpectResult(x, x.step() > 0 ? alpha.value * *x : *x);
  });
}

TEST_P(Level1, CopiesAndSwaps) {
  Trials({kH, kS, kD, kC, kZ}, 6, [&] {
    const int n = DrawSize();
    const Operand x = Vector(n), y = Vector(n), z = Vector(n, 0);
    hipblas_has_it_ = type_ != kH && Draw(0, 2) != 0;
    const auto run = [&](const char* typed, const char* ex, const Operand& to) {
      if (hipblas_has_it_) return Run(Typed(typed), n, x, x.step(), to, to.step());
      Run(ex, n, x, type_, x.step(), to, type_, to.step());
    };
    run("copy_v2", "CopyEx", z);
    ExpectResult(z, *x);
    run("swap_v2", "SwapEx", y);
    ExpectResult(x, *y);
    ExpectResult(y, *x);
  });
}

TEST_P(Level1, TakesDotProducts) {
  Trials({kH, kB, kS, kD, kC, kZ}, 8, [&] {
    const int n = SizeOf(type_) > 2 && Draw(0, 3) == 0 ? kLong : DrawSize();
    const Operand x = Vector(n), y = Vector(n);
    const bool conjugate = IsComplex(type_) && Draw(0, 1);
    Scalars result(type_, {kNan}, on_device_);
    if (Execution(type_) != type_ || Draw(0, 2) == 0) {
      Run(conjugate ? "DotcEx" : "DotEx", n, x, type_, x.step(), y, type_, y.step(), result, type_,
          Execution(type_));
    } else {
      Run(Typed(!IsComplex(type_) ? "dot_v2"
                : conjugate       ? "dotc_v2"
                                  : "dotu_v2"),
          n, x, x.step(), y, y.step(), result);
    }
    ExpectResult(type_, result[0], ((*x).Op(conjugate ? CUBLAS_OP_C : CUBLAS_OP_T) * *y)(0));
  });
}

TEST_P(Level1, TakesNorms) {
  Trials({kH, kS, kD, kC, kZ}, 8, [&] {
    const int n = Draw(0, 3) == 0 ? kLong : DrawSize();
    const Operand x = Vector(n);
    double squares = 0, magnitudes = 0;
    for (int i = 0; i < n && x.step() > 0; ++i) {
      squares += std::norm((*x)(i));
      magnitudes += Magnitude((*x)(i));
    }
    const Type real = RealOf(type_);
    const bool ex = type_ == kH || Draw(0, 2) == 0;
    const auto run = [&](const char* stem, const char* ex_name) {
      Scalars result(real, {kNan}, on_device_);
      ex ? Run(ex_name, n, x, type_, x.step(), result, real, Execution(real))
         : Run(Reducing(type_, stem), n, x, x.step(), result);
      return result[0];
    };
    hipblas_has_it_ = true;
    ExpectResult(real, run("nrm2", "Nrm2Ex"), std::sqrt(squares));
    hipblas_has_it_ = !ex;
    ExpectResult(real, run("asum", "AsumEx"), magnitudes);
  });
}

TEST_P(Level1, FindsTheFirstExtreme) {
  Trials(kAll, 8, [&] {
    const int n = Draw(0, 3) == 0 ? kLong : DrawSize();
    // In a long one, the extremes are in the last block's share.
    const Operand x(type_, Layout::Vector(n, DrawIncrement()),
                    DrawDense(type_, n, 1).Map([&](int i, int, Number v) {
                      return n == kLong && i < n - 300 ? 1 : v;
                    }));
    for (const int sign : {1, -1}) {
      int place = 0;
      for (int i = 0; i < n && x.step() > 0; ++i) {
        if (place == 0 || sign * Magnitude((*x)(i)) > sign * Magnitude((*x)(place - 1)))
          place = i + 1;
      }
      const std::string stem = sign > 0 ? "amax" : "amin";
      Scalars result(CUDA_R_32I, {-1, -1}, on_device_);
      hipblas_has_it_ = Draw(0, 2) != 0;
      if (hipblas_has_it_) {
        Run(std::string("I") + static_cast<char>(Typed("")[0] - 'A' + 'a') + stem + "_v2", n, x,
            x.step(), result);
      } else {
        Run("I" + stem + "Ex", n, x, type_, x.step(), result);
      }
      ExpectResult(CUDA_R_32I, result[0], place);
      ExpectResult(CUDA_R_32I, result[1], wide_ ? 0 : -1);
    }
  });
}

TEST_P(Level1, AppliesRotations) {
  Trials({kH, kS, kD, kC, kZ}, 8, [&] {
    const int n = DrawSize();
    const Operand x = Vector(n), y = Vector(n);
    const bool by_real = IsComplex(type_) && Draw(0, 1);
    const Scalar c = DrawScalar(RealOf(type_), 8),
                 s = DrawScalar(by_real ? RealOf(type_) : type_, 8);
    if (type_ == kH || Draw(0, 2) == 0) {
      Run("RotEx", n, x, type_, x.step(), y, type_, y.step(), Scalar{s.type, c.value}, s, s.type,
          Execution(type_));
    } else {
      Run(Typed(!by_real      ? "rot_v2"
                : type_ == kC ? "srot_v2"
                              : "drot_v2"),
          n, x, x.step(), y, y.step(), c, s);
    }
    ExpectResult(x, c.value * *x + s.value * *y);
    ExpectResult(y, c.value * *y + -std::conj(s.value) * *x);
  });
  int flag = -2;
  Trials(kReal, 8, [&] {
    const int n = DrawSize();
    const Operand x = Vector(n), y = Vector(n);
    flag = flag == 1 ? -2 : flag + 1;
    Scalars param(type_, {flag, 2, 3, 4, 5}, on_device_);
    hipblas_has_it_ = Draw(0, 2) != 0;
    hipblas_has_it_ ? Run(Typed("rotm_v2"), n, x, x.step(), y, y.step(), param)
                    : Run("RotmEx", n, x, type_, x.step(), y, type_, y.step(), param, type_, type_);
    const double h[4][4] = {{1, 0, 0, 1}, {2, 3, 4, 5}, {1, 3, 4, 1}, {2, -1, 1, 5}};
    ExpectResult(x, h[flag + 2][0] * *x + h[flag + 2][2] * *y);
    ExpectResult(y, h[flag + 2][1] * *x + h[flag + 2][3] * *y);
  });
}

TEST_P(Level1, MakesRotations) {
  Trials(kAll, 4, [&] {
    wide_ = false;
    const Number turn = IsComplex(type_) ? Number(0, 1) : 1;
    Scalars a(type_, {3.0 * turn}, on_device_), b(type_, {4}, on_device_);
    Scalars c(RealOf(type_), {kNan}, on_device_), s(type_, {kNan}, on_device_);
    hipblas_has_it_ = IsComplex(type_) || Draw(0, 1);
    hipblas_has_it_ ? Run(Typed("rotg_v2"), a, b, c, s)
                    : Run("RotgEx", a, b, type_, c, s, type_, type_);
    ExpectResult(type_, a[0], 5.0 * turn);
    ExpectResult(type_, c[0], 0.6);
    ExpectResult(type_, s[0], 0.8 * turn);
    if (!IsComplex(type_)) ExpectResult(type_, b[0], 1 / 0.6);
  });
  Trials(kReal, 4, [&] {
    wide_ = false;
    Scalars d1(type_, {2}, on_device_), d2(type_, {1}, on_device_), x1(type_, {4}, on_device_);
    Scalars param(type_, {9, 9, 9, 9, 9}, on_device_);
    const Scalar y1{type_, 2};
    hipblas_has_it_ = Draw(0, 1);
    hipblas_has_it_
        ? Run(Typed("rotmg_v2"), d1, d2, x1, y1, param)
        : Run("RotmgEx", d1, type_, d2, type_, x1, type_, y1, type_, param, type_, type_);
    // H is (1, 1/4; -1/2, 1), whose determinant is 9/8.
    ExpectResult(type_, param[0], 0);
    ExpectResult(type_, param[2], -0.5);
    ExpectResult(type_, param[3], 0.25);
    ExpectResult(type_, x1[0], 4.5);
    ExpectResult(type_, d1[0], 16.0 / 9);
    ExpectResult(type_, d2[0], 8.0 / 9);
  });
}

// Our own kernels, on numbers at the ends of their range.
using Extremes = CublasTest;
INSTANTIATE_TEST_SUITE_P(, Extremes, testing::Values(Path::kOwn), NameOf);

TEST_P(Extremes, NormsNeitherOverflowNorUnderflow) {
  for (const auto& [type, unit] : {std::pair(kS, 1e30),
                                   {kS, 1e-30},
                                   {kS, 3e-20},
                                   {kS, 3e11},
                                   {kD, 1e300},
                                   {kD, 1e-300},
                                   {kS, kNan}}) {
    Scalars x(type, {3 * unit, -4 * unit}, true), norm(type, {0}, false);
    Run(Reducing(type, "nrm2"), 2, x, 1, norm);
    ExpectResult(type, norm[0], 5 * unit);
  }
}

TEST_P(Extremes, RotationsClearTheSecondNumber) {
  Trials(kAll, 2, [&] {
    wide_ = false;
    for (auto [a, b] : {std::pair<Number, Number>{{3, 1}, {-4, 2}},
                        {-4e30, 3e30},
                        {0, {2, 1}},
                        {{2, 1}, 0},
                        {0, 0}}) {
      if (!IsComplex(type_)) a = a.real(), b = b.real();
      Scalars r(type_, {a}, on_device_), z(type_, {b}, on_device_), s(type_, {kNan}, on_device_),
          c(RealOf(type_), {kNan}, on_device_);
      Run(Typed("rotg_v2"), r, z, c, s);
      const double bound = 1e-6 * (std::abs(a) + std::abs(b));
      EXPECT_LE(std::abs(c[0] * a + s[0] * b - r[0]), bound);
      EXPECT_LE(std::abs(c[0] * b - std::conj(s[0]) * a), bound);
      EXPECT_NEAR(std::norm(c[0]) + std::norm(s[0]), 1, 1e-6);
    }
  });
}

// H takes (x, y) to (x', 0) and keeps the weighted norm.
TEST_P(Extremes, ModifiedRotationsAreRescaled) {
  SetPointerMode(true);
  const double kCases[][5] = {{2, 3, 4, 1, 0},
                              {2, 3, 1, 4, 1},
                              {1e-9, 2e-9, 3, 1, -1},
                              {3, 1e9, 1, 2, -1},
                              {2, 3, 4, 0, -2}};
  for (const auto& [d1, d2, x, y, flag] : kCases) {
    Scalars w1(kD, {d1}, true), w2(kD, {d2}, true), x1(kD, {x}, true), first(kD, {x}, true),
        second(kD, {y}, true);
    Scalars param(kD, std::vector<Number>(5, kNan), true);
    Run("Drotmg_v2", w1, w2, x1, second, param);
    Run("Drotm_v2", 1, first, 1, second, 1, param);
    EXPECT_EQ(param[0], flag);
    ExpectResult(kD, w1[0] * x1[0] * x1[0], d1 * x * x + d2 * y * y);
    ExpectResult(kD, first[0], x1[0]);
    EXPECT_LE(std::abs(second[0]), 1e-11);
  }
}

TEST_P(Extremes, AnIncrementOfZeroAddsUpIntoOneElement) {
  const Operand x = Vector(500), y = Vector(1);
  Run("Saxpy_v2", 500, Scalar{kS, 1}, x, x.step(), y, 0);
  ExpectResult(y, *y + Dense::Filled(1, 500, 1) * *x);
}

}  // namespace
}  // namespace ptxd::test
