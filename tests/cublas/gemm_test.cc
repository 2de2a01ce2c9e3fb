#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/cublas/fixture.h"

namespace ptxd::test {
namespace {

constexpr Int kDefaultAlgorithm{-1};

// The operands of one call, or of one group.
struct Product {
  Dense Expected(int i) const {
    return alpha.value * (a[i].Op(op_a) * b[i].Op(op_b)) + beta.value * c[i];
  }

  Op op_a, op_b;
  int m, n, k, batch;
  Scalar alpha, beta;
  Operand a, b, c;
};

class Gemm : public CublasTest {
 protected:
  Product DrawProduct(Type in, Type out, Type scale, int batch) {
    const Op op_a = DrawOp(), op_b = DrawOp();
    const int m = DrawSize(), n = DrawSize(), k = DrawSize();
    const Scalar alpha = DrawScalar(scale, 8), beta = DrawScalar(scale, 3);
    return {op_a,
            op_b,
            m,
            n,
            k,
            batch,
            alpha,
            beta,
            Matrices(in, m, k, op_a, alpha.value, batch),
            Matrices(in, k, n, op_b, alpha.value, batch),
            Matrices(out, m, n, kN, beta.value, batch)};
  }

  // With leading dimensions that are the rows, so that a size decides whether loads are aligned.
  void RunSized(Type in, int m, int n, int k, Op op_a, Op op_b, int batch = 1) {
    const bool integer = in == CUDA_R_8I;
    const Type out = integer ? CUDA_R_32I : in, scale = SizeOf(in) == 2 ? kS : out;
    const auto tight = [&](Type type, int rows, int columns, Op op) {
      if (op != kN) std::swap(rows, columns);
      return Operand(type, Layout::Full(columns, rows), DrawMembers(type, rows, columns, 1, batch));
    };
    const Product p{op_a,
                    op_b,
                    m,
                    n,
                    k,
                    batch,
                    {scale, 2},
                    {scale, -1},
                    tight(in, m, k, op_a),
                    tight(in, k, n, op_b),
                    tight(out, m, n, kN)};
    RunStridedEx(p, integer            ? CUBLAS_COMPUTE_32I
                    : RealOf(in) == kD ? CUBLAS_COMPUTE_64F
                                       : CUBLAS_COMPUTE_32F);
  }

  void RunStridedEx(const Product& p, cublasComputeType_t compute) {
    Run("GemmStridedBatchedEx", p.op_a, p.op_b, p.m, p.n, p.k, p.alpha, p.a, p.a.type(), p.a.step(),
        p.a.stride(), p.b, p.b.type(), p.b.step(), p.b.stride(), p.beta, p.c, p.c.type(),
        p.c.step(), p.c.stride(), p.batch, compute, kDefaultAlgorithm);
    Expect(p);
  }

  void Expect(const Product& p) {
    for (int i = 0; i < p.batch; ++i) ExpectResult(p.c, p.Expected(i), i);
  }

  void RunTyped(const std::string& stem, const std::string& form) {
    const bool single = form.find("Batched") == std::string::npos;
    const Product p = DrawProduct(type_, type_, type_, single ? 1 : Draw(0, 3));
    const auto run = [&](auto... rest) {
      Run(Typed(stem + form), p.op_a, p.op_b, p.m, p.n, p.k, p.alpha, rest...);
    };
    if (single) {
      run(p.a.data(), p.a.step(), p.b.data(), p.b.step(), p.beta, p.c.data(), p.c.step());
    } else if (form == "Batched") {
      run(p.a.pointers(), p.a.step(), p.b.pointers(), p.b.step(), p.beta, p.c.pointers(),
          p.c.step(), p.batch);
    } else {
      run(p.a.data(), p.a.step(), p.a.stride(), p.b.data(), p.b.step(), p.b.stride(), p.beta,
          p.c.data(), p.c.step(), p.c.stride(), p.batch);
    }
    Expect(p);
  }

  template <typename... Last>
  void RunEx(const std::string& name, const Product& p, Last... last) {
    Run(name, p.op_a, p.op_b, p.m, p.n, p.k, p.alpha, p.a, p.a.type(), p.a.step(), p.b, p.b.type(),
        p.b.step(), p.beta, p.c, p.c.type(), p.c.step(), last...);
    Expect(p);
  }
};

PTXD_INSTANTIATE(Gemm);

TEST_P(Gemm, MultipliesInEachType) {
  Trials(kAll, 12, [&] { RunTyped("gemm", "_v2"); });
  Trials({kH}, 8, [&] { RunTyped("gemm", ""); });
  Trials(kComplex, 2, [&] { RunTyped("gemm3m", ""); });
  for (const char* form : {"Batched", "StridedBatched"}) {
    Trials({kH, kS, kD, kC, kZ}, 4, [&] { RunTyped("gemm", form); });
    Trials({kC}, 2, [&] { RunTyped("gemm3m", form); });
  }
}

TEST_P(Gemm, MultipliesInMixedTypes) {
  const struct {
    cublasComputeType_t compute;
    Type scale, in, out;
    bool in_hipblas = true;
  } kCombinations[] = {
      {CUBLAS_COMPUTE_16F, kH, kH, kH},
      {CUBLAS_COMPUTE_16F_PEDANTIC, kH, kH, kH},
      {CUBLAS_COMPUTE_32I, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
      {CUBLAS_COMPUTE_32I_PEDANTIC, CUDA_R_32I, CUDA_R_8I, CUDA_R_32I},
      {CUBLAS_COMPUTE_32F, kS, kH, kH},
      {CUBLAS_COMPUTE_32F, kS, kB, kB},
      {CUBLAS_COMPUTE_32F, kS, kH, kS},
      {CUBLAS_COMPUTE_32F_PEDANTIC, kS, kB, kS},
      {CUBLAS_COMPUTE_32F, kS, CUDA_R_8I, kS, false},
      {CUBLAS_COMPUTE_32F, kC, CUDA_C_8I, kC, false},
      {CUBLAS_COMPUTE_32F_FAST_16F, kS, kS, kS},
      {CUBLAS_COMPUTE_32F_FAST_16BF, kC, kC, kC},
      {CUBLAS_COMPUTE_32F_FAST_TF32, kS, kS, kS},
      {CUBLAS_COMPUTE_32F_EMULATED_16BFX9, kS, kS, kS},
      {CUBLAS_COMPUTE_64F, kZ, kZ, kZ},
      {CUBLAS_COMPUTE_64F_PEDANTIC, kD, kD, kD},
      // As C programs named it before cuBLAS 11.
      {static_cast<cublasComputeType_t>(kS), kS, kH, kH},
  };
  for (const auto& [compute, scale, in, out, in_hipblas] : kCombinations) {
    hipblas_has_it_ = in_hipblas;
    Trials({in}, 2, [&] {
      RunEx("GemmEx", DrawProduct(in, out, scale, 1), compute, Pick({Int{-1}, Int{99}, Int{3}}));
      const Product p = DrawProduct(in, out, scale, Draw(1, 2));
      if (Draw(0, 1)) return RunStridedEx(p, compute);
      Run("GemmBatchedEx", p.op_a, p.op_b, p.m, p.n, p.k, p.alpha, p.a.pointers(), in, p.a.step(),
          p.b.pointers(), in, p.b.step(), p.beta, p.c.pointers(), out, p.c.step(), p.batch, compute,
          kDefaultAlgorithm);
      Expect(p);
    });
  }
  hipblas_has_it_ = true;
  Trials({kH, kB, kS}, 2, [&] { RunEx("SgemmEx", DrawProduct(type_, Pick({type_, kS}), kS, 1)); });
  Trials({kC}, 4, [&] { RunEx(Pick({"CgemmEx", "Cgemm3mEx"}), DrawProduct(kC, kC, kC, 1)); });
}

TEST_P(Gemm, MultipliesGroups) {
  Trials({kH, kS, kD}, 3, [&] {
    SetPointerMode(false);
    const Type scale = type_ == kH ? kS : type_;
    const Product groups[] = {DrawProduct(type_, type_, scale, 2),
                              DrawProduct(type_, type_, scale, 0),
                              DrawProduct(type_, type_, scale, 1)};
    std::vector<Op> op_a, op_b;
    std::vector<int> m, n, k, lda, ldb, ldc, sizes;
    std::vector<Number> alphas, betas;
    void** pointers = nullptr;
    ASSERT_EQ(cuMemAllocHost(reinterpret_cast<void**>(&pointers), 9 * sizeof(void*)), CUDA_SUCCESS);
    void** next = pointers;
    for (const Product& p : groups) {
      op_a.push_back(p.op_a);
      op_b.push_back(p.op_b);
      alphas.push_back(p.alpha.value);
      betas.push_back(p.beta.value);
      for (auto [array, value] : {std::pair{&m, p.m},
                                  {&n, p.n},
                                  {&k, p.k},
                                  {&lda, p.a.step()},
                                  {&ldb, p.b.step()},
                                  {&ldc, p.c.step()},
                                  {&sizes, p.batch}}) {
        array->push_back(value);
      }
      for (int i = 0; i < p.batch; ++i, ++next) {
        next[0] = p.a.data(i);
        next[3] = p.b.data(i);
        next[6] = p.c.data(i);
      }
    }
    Scalars alpha(scale, alphas, false), beta(scale, betas, false);
    if (type_ == kH) {
      Run("GemmGroupedBatchedEx", op_a, op_b, m, n, k, alpha, pointers, kH, lda, pointers + 3, kH,
          ldb, beta, pointers + 6, kH, ldc, 3, sizes, CUBLAS_COMPUTE_32F);
    } else {
      Run(Typed("gemmGroupedBatched"), op_a, op_b, m, n, k, alpha, pointers, lda, pointers + 3, ldb,
          beta, pointers + 6, ldc, 3, sizes);
    }
    for (const Product& p : groups) Expect(p);
    cuMemFreeHost(static_cast<void*>(pointers));
  });
}

// ROCm 6.2 has no wide form to take it.
TEST_P(Gemm, TakesALeadingDimensionBeyondAnInt) {
  const Operand a = Matrix(5, 1), b = Matrix(1, 1), c = Matrix(5, 1);
  const Scalar one{kS, 1};
  wide_ = true;
  hipblas_has_it_ = GetParam() == Path::kRocm7;
  const int64_t far = (int64_t{1} << 32) + 1;
  Run("Sgemm_v2", kN, kN, 5, 1, 1, one, a, far, b, far, one, c, far);
  ExpectResult(c, *a * *b + *c);
}

TEST_P(Gemm, WrapsIntegersAndKeepsAllTheirBits) {
  const auto pair = [](double x, double y) {
    return Dense(2, 1, [=](int i, int) { return i == 0 ? x : y; });
  };
  const Operand a(CUDA_R_8I, Layout::Full(1, 4), pair(127, -128)),
      c(CUDA_R_32I, Layout::Full(1, 2), pair(16777217, 0));
  Run("GemmEx", kN, kN, 2, 1, 1, Scalar{CUDA_R_32I, 1 << 20}, a, a.type(), 4, a, a.type(), 4,
      Scalar{CUDA_R_32I, 1}, c, c.type(), 2, CUBLAS_COMPUTE_32I, kDefaultAlgorithm);
  ExpectResult(c, pair(static_cast<int32_t>((int64_t{127} * 127 << 20) + 16777217),
                       static_cast<int32_t>(int64_t{-128} * 127 << 20)));
}

TEST_P(Gemm, UsesOurKernelsOnAGpuThatRocblasDoesNotKnow) {
  UseDevice(kGfx1030);
  hipblas_has_it_ = false;
  RunSized(kS, 5, 3, 7, kN, kN);
}

TEST_P(Gemm, TakesCallsFromManyThreadsOnOneHandle) {
  const Operand a = Matrices(kS, 5, 5, kN, 1, 4), c = Matrices(kS, 5, 5, kN, 1, 4);
  std::vector<std::jthread> threads(4);
  for (int i = 0; i < 4; ++i) {
    threads[i] = std::jthread([&, i] {
      const float one = 1;
      for (int round = 0; round < 8; ++round) {
        EXPECT_EQ(library_->Call("Sgemm_v2", handle_, kN, kN, 5, 5, 5, &one, a.data(i), a.step(),
                                 a.data(i), a.step(), &one, c.data(i), c.step()),
                  0);
      }
    });
  }
  threads.clear();
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(c.Holds(8.0 * (a[i] * a[i]) + c[i], i));
}

// What depends on the tiles of our own kernels.
using Tiles = Gemm;
INSTANTIATE_TEST_SUITE_P(, Tiles, testing::Values(Path::kOwn), NameOf);

// One size has runs that are whole and aligned, and the other has neither.
TEST_P(Tiles, AreRightForEveryTranspose) {
  for (const Type type : {kH, kB, kS, kD, kC, kZ, CUDA_R_8I}) {
    const Op turn = IsComplex(type) ? CUBLAS_OP_C : CUBLAS_OP_T;
    for (const auto& [op_a, op_b] : {std::pair(kN, kN), {kN, turn}, {turn, kN}, {turn, turn}}) {
      RunSized(type, 68, 36, 84, op_a, op_b);
      RunSized(type, 19, 67, 35, op_a, op_b);
    }
  }
}

TEST_P(Tiles, AreRightOnEveryTarget) {
  for (const Device device : {kGfx942, kGfx90a, kGfx1201, kGfx1030}) {
    SCOPED_TRACE(device);
    UseDevice(device);
    for (const Type type : {kH, kB, kS, CUDA_R_8I}) {
      RunSized(type, 40, 36, 68, CUBLAS_OP_T, kN);
      RunSized(type, 35, 33, 37, kN, CUBLAS_OP_T);
    }
  }
}

TEST_P(Tiles, AreRightWhenLarge) {
  for (const Type type : {kH, kB, kS, CUDA_R_8I}) RunSized(type, 131, 129, 3, CUBLAS_OP_T, kN, 24);
  RunSized(kS, 132, 132, 20, kN, CUBLAS_OP_T, 24);
  RunSized(kH, 132, 132, 36, kN, kN, 24);
}

TEST_P(Tiles, AreRightForOneRowOrColumn) {
  for (const Type type : {kH, kB, kS, kZ}) {
    for (const Op op : {kN, CUBLAS_OP_C}) {
      RunSized(type, 3, 1, 2100, op, op, 2);
      RunSized(type, 1, 70, 131, op, op);
    }
  }
}

TEST_P(Tiles, ReachPastFourGibibytes) {
  constexpr int kLd = (1 << 30) + 4;
  CUdeviceptr a = 0;
  ASSERT_EQ(cuMemAlloc(&a, (size_t{kLd} + 2) * 4), CUDA_SUCCESS);
  const float columns[] = {1, 2, 3, 4};
  ASSERT_EQ(cuMemcpyHtoD(a, columns, 8), CUDA_SUCCESS);
  ASSERT_EQ(cuMemcpyHtoD(a + size_t{kLd} * 4, columns + 2, 8), CUDA_SUCCESS);
  const Operand c = Matrix(2, 2, kN, 0);
  Run("Sgemm_v2", kN, kN, 2, 2, 2, Scalar{kS, 1}, a, kLd, a, kLd, Scalar{kS, 0}, c, c.step());
  const Dense matrix(2, 2, [&](int i, int j) { return columns[i + 2 * j]; });
  ExpectResult(c, matrix * matrix);
  EXPECT_EQ(cuMemFree(a), CUDA_SUCCESS);
}

}  // namespace
}  // namespace ptxd::test
