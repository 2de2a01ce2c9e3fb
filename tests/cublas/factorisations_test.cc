#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

Dense Upper(const Dense& a) {
  return a.Map([](int i, int j, Number x) { return i <= j ? x : 0; });
}

Dense UnitLower(const Dense& a) {
  return a.Map([](int i, int j, Number x) { return i > j ? x : i == j ? 1 : 0; });
}

class Factorisations : public CublasTest {
 protected:
  // These have no _64 forms.
  void NarrowTrials(int count, const std::function<void()>& body) {
    Trials(kAll, count, [&] {
      wide_ = false;
      body();
    });
  }

  // Each column has one dominant element, which is off the diagonal if `shifted`.
  Operand Regular(int m, int n, int batch, bool shifted) {
    std::vector<Dense> members;
    for (int member = 0; member < batch; ++member) {
      const int shift = shifted ? Draw(1, 9) : 0;
      members.push_back(DrawDense(type_, m, n).Map([&](int i, int j, Number x) {
        return i == (j + shift) % m ? x + (8.0 + m) : x;
      }));
    }
    return {type_, DrawLayout(m, n), members};
  }

  // A batch of right-hand sides for these solutions.
  Operand Sides(const Operand& a, Op op, const Operand& solutions, int batch) {
    std::vector<Dense> members;
    members.reserve(batch);
    for (int i = 0; i < batch; ++i) members.push_back(a[i].Op(op) * solutions[i]);
    return {type_, DrawLayout(members[0].rows(), members[0].columns()), members};
  }

  static Operand Ints(int count) {
    return {CUDA_R_32I, Layout::Vector(count, 1), Dense::Filled(count, 1, -5)};
  }
};

PTXD_INSTANTIATE(Factorisations);

TEST_P(Factorisations, FactorsSolvesAndInverts) {
  NarrowTrials(4, [&] {
    const int n = DrawSize(), nrhs = Draw(0, 3), batch = Draw(1, 2);
    const bool pivoting = Draw(0, 3) != 0;
    const Operand a = Regular(n, n, batch, pivoting), rows = Ints(n * batch), infos = Ints(batch);
    void* pivots = pivoting ? rows.data() : nullptr;
    hipblas_has_it_ = n > 0;
    Run(Typed("getrfBatched"), n, a.pointers(), a.step(), pivots, infos, batch);
    ExpectResult(infos, Dense::Filled(batch, 1, 0));
    const Dense interchanges = rows.Read();
    for (int member = 0; member < batch; ++member) {
      const Dense factors = a.Read(member);
      Dense permuted = a[member];
      for (int row = 0; row < n && pivoting; ++row) {
        const int other = static_cast<int>(interchanges(member * n + row).real()) - 1;
        ASSERT_TRUE(other >= row && other < n);
        permuted = permuted.Map([&](int i, int j, Number x) {
          return i == row ? permuted(other, j) : i == other ? permuted(row, j) : x;
        });
      }
      EXPECT_TRUE(AreClose(type_, UnitLower(factors) * Upper(factors), permuted)) << last_call_;
    }

    const Operand inverses = Matrices(type_, n, n, kN, 0, batch), more_infos = Ints(batch);
    Run(Typed("getriBatched"), n, a.pointers(), a.step(), pivots, inverses.pointers(),
        inverses.step(), more_infos, batch);
    ExpectResult(more_infos, Dense::Filled(batch, 1, 0));
    for (int i = 0; i < batch; ++i) {
      EXPECT_TRUE(AreClose(type_, a[i] * inverses.Read(i), Dense::Identity(n))) << last_call_;
    }

    hipblas_has_it_ = pivoting;
    for (const Op op : {kN, Pick({CUBLAS_OP_T, CUBLAS_OP_C})}) {
      const Operand solutions = Matrices(type_, n, nrhs, kN, 1, batch),
                    b = Sides(a, op, solutions, batch);
      int info = -99;
      Run(Typed("getrsBatched"), op, n, nrhs, a.pointers(), a.step(), pivots, b.pointers(),
          b.step(), &info, batch);
      EXPECT_EQ(info, 0);
      for (int i = 0; i < batch; ++i) ExpectResult(b, solutions[i], i);
    }
  });
}

TEST_P(Factorisations, InvertsSmallMatricesInOneCall) {
  hipblas_has_it_ = false;
  NarrowTrials(1, [&] {
    const int n = Pick({3, 7, 32});
    const Operand a = Regular(n, n, 2, true), inverses = Matrices(type_, n, n, kN, 0, 2),
                  infos = Ints(2);
    Run(Typed("matinvBatched"), n, a.pointers(), a.step(), inverses.pointers(), inverses.step(),
        infos, 2);
    ExpectResult(infos, Dense::Filled(2, 1, 0));
    for (int i = 0; i < 2; ++i) {
      ExpectResult(a, a[i], i);
      EXPECT_TRUE(AreClose(type_, a[i] * inverses.Read(i), Dense::Identity(n))) << last_call_;
    }
  });
}

TEST_P(Factorisations, SaysWhichMemberIsSingular) {
  const Dense singular =
      Dense::Identity(4).Map([](int i, int, Number x) { return i >= 2 ? 0 : x; });
  const Operand a(kS, DrawLayout(4, 4), {Dense::Identity(4), singular}), pivots = Ints(8);
  const Operand b = Matrices(kS, 4, 4, kN, 1, 2);
  const auto expect = [&](const char* name, auto... first) {
    const Operand infos = Ints(2);
    Run(name, first..., infos, 2);
    EXPECT_TRUE(infos.Holds({2, 1, [](int i, int) { return 3.0 * i; }})) << name;
  };
  int info = 0;
  expect("SmatinvBatched", 4, a.pointers(), a.step(), b.pointers(), b.step());
  expect("SgetrfBatched", 4, a.pointers(), a.step(), pivots.data());
  expect("SgetriBatched", 4, a.pointers(), a.step(), pivots.data(), b.pointers(), b.step());
  expect("SgelsBatched", kN, 4, 4, 1, a.pointers(), a.step(), b.pointers(), b.step(), &info);
}

TEST_P(Factorisations, FactorsIntoReflectorsAndATriangle) {
  int trial = 0;
  NarrowTrials(4, [&] {
    const int m = DrawSize(), n = Pick({0, 1, 3, 7, 9}), k = std::min(m, n);
    // The squares of these are beyond a float.
    const double scale = ++trial % 4 == 0 ? std::ldexp(1, 80) : 1;
    const Operand a(type_, DrawLayout(m, n),
                    {scale * DrawDense(type_, m, n), DrawDense(type_, m, n)});
    const Operand taus(type_, Layout::Vector(k, 1), std::vector(2, Dense::Filled(k, 1, kNan)));
    int info = -99;
    Run(Typed("geqrfBatched"), m, n, a.pointers(), a.step(), taus.pointers(), &info, 2);
    EXPECT_EQ(info, 0);
    EXPECT_EQ(forwarded_, GetParam() != Path::kOwn && k > 0 && !captured_);
    for (int member = 0; member < 2; ++member) {
      const Dense factors = a.Read(member), tau = taus.Read(member);
      Dense q = Dense::Identity(m);
      for (int j = 0; j < k; ++j) {
        const Dense v(m, 1, [&](int i, int) { return i > j ? factors(i, j) : i == j ? 1 : 0; });
        q = q + -tau(j) * (q * v * v.Op(CUBLAS_OP_C));
      }
      EXPECT_TRUE(AreClose(type_, q.Op(CUBLAS_OP_C) * q, Dense::Identity(m))) << last_call_;
      EXPECT_TRUE(AreClose(type_, q * Upper(factors), a[member])) << last_call_;
    }
  });
}

TEST_P(Factorisations, SolvesLeastSquares) {
  NarrowTrials(3, [&] {
    const int n = Pick({1, 3, 7}), m = n + Pick({0, 2, 35}), nrhs = Draw(1, 3);
    const Operand a = Regular(m, n, 2, true), b = Matrices(type_, m, nrhs, kN, 1, 2),
                  infos = Ints(2);
    int info = -99;
    hipblas_has_it_ = Draw(0, 3) != 0;
    Run(Typed("gelsBatched"), kN, m, n, nrhs, a.pointers(), a.step(), b.pointers(), b.step(), &info,
        hipblas_has_it_ ? infos.data() : nullptr, 2);
    EXPECT_EQ(info, 0);
    ExpectResult(infos, hipblas_has_it_ ? Dense::Filled(2, 1, 0) : *infos);
    for (int i = 0; i < 2; ++i) {
      const Dense adjoint = a[i].Op(CUBLAS_OP_C);
      EXPECT_TRUE(AreClose(type_, adjoint * a[i] * b.Read(i).Top(n), adjoint * b[i])) << last_call_;
    }
  });
}

}  // namespace
}  // namespace ptxd::test
