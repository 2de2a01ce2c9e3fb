// Calls of cuBLAS and cuBLASLt, beside the calls of ROCm under them. Those do nothing here, so the
// difference is all our own.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "client/shim/api/cuda.h"
#include "tests/bench/timing.h"
#include "tests/cublas/library.h"
#include "tests/cublas/lt.h"
#include "tests/support/process.h"

namespace ptxd::test {
namespace {

// An idle stand-in looks at no argument, so both functions are given the same ones.
template <typename... Arguments>
void Compare(const char* title, void* ours, const char* variable, const char* rocm,
             Arguments... arguments) {
  const auto time = [&](void* function) {
    return Nanoseconds(
        [&] { return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...); });
  };
  const double baseline = time(dlsym(dlopen(std::getenv(variable), RTLD_NOW), rocm));
  const double total = time(ours);
  std::printf("%-36s %6.1f ns %6.1f ns %6.1fx  adds %.1f ns\n", title, baseline, total,
              total / baseline, total - baseline);
}

void Run() {
  constexpr char kBlas[] = "PTXD_HIPBLAS_LIBRARY", kLt[] = "PTXD_HIPBLASLT_LIBRARY";
  setenv("PTXD_HIP_LIBRARY", TreePath("lib/test-gpu/libamdhip64.so.6").c_str(), 1);
  setenv("PTXD_TEST_GPU", "gfx942", 1);
  unsetenv("CUDA_VISIBLE_DEVICES");
  Choose(Path::kRocm7);
  const Library cublas("libcublas.so.13"), cublaslt("libcublasLt.so.13");
  void* handle = nullptr;
  CUstream stream = nullptr;
  Check(cublas.Call("Create_v2", &handle));
  Check(cuStreamCreate(&stream, 0));
  Check(cublas.Call("SetStream_v2", handle, stream));
  Check(dlopen(std::getenv(kLt), RTLD_NOW) == nullptr);
  StandInLog(kBlas)->idle = StandInLog(kLt)->idle = true;

  constexpr int kN = 256;
  constexpr cublasOperation_t kOp = CUBLAS_OP_N;
  constexpr cudaDataType kHalf = CUDA_R_16F;
  constexpr int64_t kStride = int64_t{kN} * kN;
  const float one = 1;
  // No memory is touched.
  void* const x = handle;
  std::printf("A call may add 1000 ns.\n%-36s %9s %9s\n", "", "ROCm", "with ours");
  Compare("cublasSaxpy", cublas.Find("Saxpy_v2"), kBlas, "hipblasSaxpy", handle, kN, &one, x, 1, x,
          1);
  Compare("cublasSgemm", cublas.Find("Sgemm_v2"), kBlas, "hipblasSgemm", handle, kOp, kOp, kN, kN,
          kN, &one, x, kN, x, kN, &one, x, kN);
  Compare("cublasGemmStridedBatchedEx", cublas.Find("GemmStridedBatchedEx"), kBlas,
          "hipblasGemmStridedBatchedEx", handle, kOp, kOp, kN, kN, kN, &one, x, kHalf, kN, kStride,
          x, kHalf, kN, kStride, &one, x, kHalf, kN, kStride, 8, CUBLAS_COMPUTE_32F, -1);

  lt::Desc desc(cublaslt, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const lt::Layout layout(cublaslt, kHalf, kN, kN, kN);
  const auto matmul = [&](const char* title) {
    Compare(title, cublaslt.Find("LtMatmul"), kLt, "hipblasLtMatmul", handle, &desc, &one, x,
            &layout, x, &layout, &one, x, &layout, x, &layout, nullptr, nullptr, size_t{0}, stream);
  };
  matmul("cublasLtMatmul");
  Check(desc.Set(lt::kEpilogue, lt::kGelu | lt::kBias) | desc.Set(lt::kBiasPointer, x));
  matmul("cublasLtMatmul, with bias and GELU");
}

}  // namespace
}  // namespace ptxd::test

int main() { ptxd::test::Run(); }
