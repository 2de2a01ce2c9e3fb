#include "tests/cublas/lt.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

using lt::kAux, lt::kBias, lt::kGelu, lt::kPlain, lt::kRelu;
using testing::HasSubstr;

struct Case {
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  Type in = kS, out = kS, scale = kS;
  int m = 19, n = 7, k = 21, batch = 1;
  Op op_a = kN, op_b = kN;
  // A bit for each of A, B, C and D that is stored by rows.
  int by_rows = 0;
  bool indirect = false;
  int pointer_mode = 0;
  double alpha = 2, beta = -1;
  uint32_t epilogue = kPlain;
  bool bias_by_member = false;
  // Whether hipBLASLt does it, where there is one.
  bool forwards = true;
};

const Case kTypes[] = {
    {},
    {CUBLAS_COMPUTE_32F_FAST_TF32},
    {CUBLAS_COMPUTE_32F_PEDANTIC, kH, kH},
    {CUBLAS_COMPUTE_16F, kH, kH, kH},
    {CUBLAS_COMPUTE_32F, kB, kB},
    {CUBLAS_COMPUTE_32F, kB, kS},
    {CUBLAS_COMPUTE_64F, kD, kD, kD},
    {CUBLAS_COMPUTE_32I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I},
    {.compute = CUBLAS_COMPUTE_32I, .in = CUDA_R_8I, .out = CUDA_R_8I, .forwards = false},
    {.in = kC, .out = kC, .scale = kC, .forwards = false},
};

// Operand `which` of the four, with its layout.
struct Described : Operand {
  Described(const Library& library, const Case& t, int which, Type type,
            const std::vector<Dense>& members)
      : Operand(type, LayoutOf(members[0], t.by_rows >> which & 1, which), members),
        layout(library, type, members[0].rows(), members[0].columns(), step()),
        argument(t.indirect ? pointers() : data()) {
    EXPECT_EQ(layout.Set(lt::kLayoutOrder, t.by_rows >> which & 1) |
                  layout.Set(lt::kLayoutBatch, t.batch) | layout.Set(lt::kLayoutStride, stride()) |
                  layout.Set(lt::kLayoutBatchMode, int{t.indirect}),
              0);
  }

  static Layout LayoutOf(const Dense& x, bool by_rows, int padding) {
    const int ld = std::max(by_rows ? x.columns() : x.rows(), 1) + padding;
    if (!by_rows) return Layout::Full(x.columns(), ld);
    return {[=](int i, int j) { return j + i * ld; }, x.rows() * ld, ld};
  }

  lt::Layout layout;
  void* argument;
};

Number Activate(const Case& t, Number value) {
  double x = value.real();
  if ((t.epilogue & kRelu) != 0) x = std::max(x, 0.0);
  if ((t.epilogue & kGelu) != 0)
    x *= (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  if (t.out == CUDA_R_8I) x = std::clamp(std::nearbyint(x), -128.0, 127.0);
  return {x, value.imag()};
}

class Lt : public CublasTest {
 protected:
  // Its op() is m by n.
  Described Describe(const Case& t, int which, Type type, int m, int n, Op op = kN,
                     double factor = 1) {
    if (op != kN) std::swap(m, n);
    return {*lt_, t, which, type, DrawMembers(type, m, n, factor, t.batch)};
  }

  // With cuBLAS's handle, as PyTorch does it.
  void Check(const Case& t) {
    const Described a = Describe(t, 0, t.in, t.m, t.k, t.op_a, t.alpha),
                    b = Describe(t, 1, t.in, t.k, t.n, t.op_b, t.alpha);
    const Described c = Describe(t, 2, t.out, t.m, t.n, kN, t.beta),
                    d = Describe(t, 3, t.out, t.m, t.n, kN, 0);
    const Described aux = Describe(t, 3, t.out, t.m, t.n, kN, 0);
    const auto column = [&](Type type, int batch) {
      return Operand(type, Layout::Vector(t.m, 1), DrawMembers(type, t.m, 1, 1, batch));
    };
    const Operand bias = column(t.out == CUDA_R_8I ? kS : t.out, t.batch),
                  alphas = column(t.scale, 1), betas = column(t.scale, 1);
    const Operand workspace(kD, Layout::Vector(64, 1), Dense::Filled(0, 1, 0));
    Scalars alpha(t.scale, {t.alpha}, t.pointer_mode == 1),
        beta(t.scale, {t.beta}, t.pointer_mode == 1);

    lt::Desc desc(*lt_, t.compute, t.scale);
    EXPECT_EQ(desc.Set(lt::kOpA, t.op_a) | desc.Set(lt::kOpB, t.op_b) |
                  desc.Set(lt::kPointerMode, t.pointer_mode) | desc.Set(lt::kEpilogue, t.epilogue),
              0);
    lt::HeuristicResult results[2];
    int count = 0;
    void* preference = nullptr;
    ASSERT_EQ(lt_->Call("LtMatmulPreferenceCreate", &preference), 0);
    ASSERT_EQ(lt_->Call("LtMatmulAlgoGetHeuristic", handle_, &desc, &a.layout, &b.layout, &c.layout,
                        &d.layout, preference, 2, results, &count),
              0);
    ASSERT_EQ(lt_->Call("LtMatmulPreferenceDestroy", preference), 0);
    ASSERT_EQ(count, 1);
    ASSERT_EQ(results[0].state, 0);
    EXPECT_EQ(desc.Set(lt::kBiasPointer, bias.data()) |
                  desc.Set(lt::kBiasStride, t.bias_by_member ? bias.stride() : 0) |
                  desc.Set(lt::kAuxPointer, aux.data()) |
                  desc.Set(lt::kAuxLd, int64_t{aux.step()}) |
                  desc.Set(lt::kAuxStride, aux.stride()),
              0);

    last_call_ = (testing::Message()
                  << "types " << t.in << "," << t.out << " ops " << t.op_a << t.op_b << " rows "
                  << t.by_rows << " epilogue " << t.epilogue << " mode " << t.pointer_mode)
                     .GetString();
    hipblas_has_it_ = t.forwards;
    ExpectSuccess([&] {
      return Invoke([&] {
        return lt_->Call("LtMatmul", handle_, &desc,
                         t.pointer_mode >= 2 ? alphas.data() : alpha.data(), a.argument, &a.layout,
                         b.argument, &b.layout, t.pointer_mode == 2 ? betas.data() : beta.data(),
                         c.argument, &c.layout, d.argument, &d.layout, results[0].algorithm,
                         workspace.data(), size_t{512}, stream_);
      });
    });
    for (int z = 0; z < t.batch; ++z) {
      const Dense sum = (a[z].Op(t.op_a) * b[z].Op(t.op_b)).Map([&](int i, int j, Number x) {
        const Number factor = t.pointer_mode >= 2 ? (*alphas)(i) : t.alpha;
        const Number scale = t.pointer_mode == 2 ? (*betas)(i) : t.pointer_mode == 3 ? 0 : t.beta;
        return (factor == 0.0 ? 0 : factor * x) + (scale == 0.0 ? 0 : scale * c[z](i, j)) +
               ((t.epilogue & kBias) != 0 ? bias[t.bias_by_member ? z : 0](i) : 0);
      });
      ExpectResult(d, sum.Map([&](int, int, Number x) { return Activate(t, x); }), z);
      if ((t.epilogue & kAux) != 0) ExpectResult(aux, sum, z);
      if (t.beta != 0) ExpectResult(c, c[z], z);
    }
  }
};

PTXD_INSTANTIATE(Lt);

TEST_P(Lt, TakesEveryTypeAndTranspose) {
  for (Case t : kTypes) {
    for (int form = 0; form < 6; ++form) {
      t.op_a = static_cast<Op>(form % 3);
      t.op_b = static_cast<Op>(form / 3);
      t.batch = 1 + form % 2;
      t.beta = form < 3 ? 0 : -1;
      Check(t);
    }
  }
}

TEST_P(Lt, MayBeFirstUsedUnderCapture) {
  UseFreshLibraries();
  captured_ = true;
  Check({.epilogue = kBias});
  EXPECT_EQ(forwarded_, GetParam() != Path::kOwn);
}

TEST_P(Lt, TakesEveryOrder) {
  for (int by_rows = 0; by_rows < 16; ++by_rows) {
    const bool same = by_rows / 4 == 0 || by_rows / 4 == 3;
    Check({.op_b = CUBLAS_OP_T, .by_rows = by_rows, .forwards = same});
    Check({.by_rows = by_rows, .epilogue = kBias, .forwards = by_rows < 4});
  }
  Check({.in = kC, .out = kC, .scale = kC, .op_a = CUBLAS_OP_C, .by_rows = 1, .forwards = false});
}

TEST_P(Lt, AppliesEpilogues) {
  for (Case t : kTypes) {
    if (t.out == CUDA_R_32I || IsComplex(t.out)) continue;
    const bool forwards = t.forwards && t.out != kD;
    t.alpha = 0.125;
    t.batch = 2;
    for (const uint32_t epilogue :
         {kBias, kRelu, kRelu | kBias, kGelu, kGelu | kBias, kGelu | kBias | kAux}) {
      if (t.out == CUDA_R_8I && (epilogue & kGelu) != 0) continue;
      t.epilogue = epilogue;
      t.forwards = forwards && (epilogue & kAux) == 0;
      Check(t);
    }
  }
  Check({.n = 1, .epilogue = kGelu | kBias});
  Check({.m = 1, .epilogue = kRelu | kBias});
  Check({.batch = 3, .epilogue = kBias, .bias_by_member = true, .forwards = false});
}

TEST_P(Lt, TakesPointerModesAndEdgeCases) {
  for (int mode = 1; mode <= 4; ++mode) {
    Check({.by_rows = mode % 2 * 8, .pointer_mode = mode, .forwards = false});
  }
  Check({.batch = 3, .indirect = true, .forwards = false});
  Check({.alpha = 0, .epilogue = kBias, .forwards = false});
  Check({.k = 0, .epilogue = kBias, .forwards = false});
  Check({.m = 0});
  Check({.n = 0});
}

// More streams than there are handles of hipBLASLt's.
TEST_P(Lt, KeepsStreamsApart) {
  UseFreshLibraries();
  std::vector<CUstream> streams(12);
  for (CUstream& stream : streams) {
    ASSERT_EQ(cuStreamCreate(&stream, 0), CUDA_SUCCESS);
    std::swap(stream, stream_);
    Check({});
  }
  for (CUstream stream : streams) EXPECT_EQ(cuStreamDestroy(stream), CUDA_SUCCESS);
}

TEST_P(Lt, QuietlyUsesOurKernelsWhereHipblasLtHasNone) {
  EXPECT_EQ(StderrOf([&] {
              UseDevice(kGfx90a);
              Check({.in = kB, .out = kB});
              Check({.in = kB, .forwards = false});
              UseDevice(kGfx1030);
              Check({.forwards = false});
            }),
            "");
}

TEST_P(Lt, TransformsBetweenTypesAndOrders) {
  for (int by_rows = 0; by_rows < 8; ++by_rows) {
    const Case t{.batch = 2, .by_rows = by_rows};
    const Op op = CUBLAS_OP_T;
    const Described a = Describe(t, 0, kH, 35, 3, op), b = Describe(t, 1, CUDA_R_8I, 35, 3),
                    c = Describe(t, 2, kS, 35, 3, kN, 0);
    void* desc = nullptr;
    const float alpha = 0.5, beta = by_rows % 3;
    ASSERT_EQ(lt_->Call("LtMatrixTransformDescCreate", &desc, kS), 0);
    ASSERT_EQ(lt_->Call("LtMatrixTransformDescSetAttribute", desc, 2, &op, sizeof op), 0);
    EXPECT_EQ(lt_->Call("LtMatrixTransform", handle_, desc, &alpha, a.data(), &a.layout, &beta,
                        beta != 0 ? b.data() : nullptr, beta != 0 ? &b.layout : nullptr, c.data(),
                        &c.layout, stream_),
              0);
    EXPECT_EQ(lt_->Call("LtMatrixTransformDescDestroy", desc), 0);
    for (int z = 0; z < 2; ++z)
      EXPECT_TRUE(c.Holds(alpha * a[z].Op(op) + beta * b[z], z)) << by_rows;
  }
}

class LtLibrary : public Lt {
 protected:
  cublasStatus_t Multiply(const lt::Desc& desc, const lt::Layout& a) {
    const Operand x(kS, Layout::Full(2, 2), Dense::Identity(2));
    const lt::Layout square(*lt_, kS, 2, 2, 2);
    const float one = 1;
    const cublasStatus_t status =
        lt_->Call("LtMatmul", handle_, &desc, &one, x.data(), &a, x.data(), &square, &one, x.data(),
                  &square, x.data(), &square, nullptr, nullptr, size_t{0}, nullptr);
    EXPECT_TRUE(x.Holds(*x));
    return status;
  }
};

INSTANTIATE_TEST_SUITE_P(, LtLibrary, testing::Values(Path::kOwn), NameOf);

TEST_P(LtLibrary, SaysWhyANamedLibraryCannotBeUsed) {
  UseFreshLibraries();
  setenv("PTXD_HIPBLASLT_LIBRARY", "/no/such.so", 1);
  EXPECT_THAT(StderrOf([&] {
                EXPECT_EQ(Multiply({*lt_, CUBLAS_COMPUTE_32F, kS}, {*lt_, kS, 2, 2, 2}),
                          CUBLAS_STATUS_NOT_INITIALIZED);
              }),
              HasSubstr("PTXD_HIPBLASLT_LIBRARY: /no/such.so"));
}

TEST_P(LtLibrary, KeepsAttributes) {
  void* desc = nullptr;
  ASSERT_EQ(lt_->Call("LtMatmulDescCreate", &desc, CUBLAS_COMPUTE_32F, kS), 0);
  int32_t value = 0;
  size_t size = 0;
  EXPECT_EQ(lt_->Call("LtMatmulDescGetAttribute", desc, lt::kBiasType, &value, sizeof value, &size),
            0);
  EXPECT_EQ(value, -1);
  EXPECT_EQ(lt_->Call("LtMatmulDescGetAttribute", desc, lt::kAuxLd, nullptr, size_t{0}, &size), 0);
  EXPECT_EQ(size, 8);
  for (const int id : {lt::kAuxLd, 99}) {
    EXPECT_EQ(lt_->Call("LtMatmulDescSetAttribute", desc, id, &value, sizeof value),
              CUBLAS_STATUS_INVALID_VALUE);
  }
  EXPECT_EQ(lt_->Call("LtMatmulDescDestroy", desc), 0);
}

TEST_P(LtLibrary, RefusesByNameWhatItCannotDo) {
  UseFreshLibraries();
  lt::Desc desc(*lt_, CUBLAS_COMPUTE_32F, kS);
  const lt::Layout square(*lt_, kS, 2, 2, 2);
  const std::string said = StderrOf([&] {
    EXPECT_EQ(Multiply(desc, {*lt_, kS, 2, 3, 2}), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(Multiply(desc, {*lt_, kS, 2, 2, 1}), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(Multiply(desc, {*lt_, CUDA_R_8F_E4M3, 2, 2, 2}), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(desc.Set(lt::kAScalePointer, handle_), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(Multiply(desc, square), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(desc.Set(lt::kAScalePointer, nullptr) | desc.Set(lt::kEpilogue, kBias), 0);
    EXPECT_EQ(Multiply(desc, square), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(desc.Set(lt::kEpilogue, 192), 0);
    EXPECT_EQ(Multiply(desc, square), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(lt_->Call("LtLoggerOpenFile", "log"), CUBLAS_STATUS_NOT_SUPPORTED);
  });
  for (const char* name :
       {"cudaDataTypes A 28", "A_SCALE_POINTER", "EPILOGUE_DGELU", "cublasLtLoggerOpenFile"}) {
    EXPECT_THAT(said, HasSubstr(name));
  }
}

}  // namespace
}  // namespace ptxd::test
