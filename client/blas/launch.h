// Finds and launches the kernels that defs.bzl embeds.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "client/blas/kernels/arguments.h"
#include "client/shim/api/cuda_types.h"

// Returns the status unless it is success.
#define PTXD_BLAS_TRY(...)                                            \
  do {                                                                \
    if (const cublasStatus_t try_status = (__VA_ARGS__)) [[unlikely]] \
      return try_status;                                              \
  } while (false)

namespace ptxd::blas {

cublasStatus_t ToStatus(CUresult result);

// Loaded at its first launch, and for good.
class Module {
 public:
  constexpr explicit Module(const char* fatbin) : fatbin_(fatbin) {}

  CUresult Find(const char* name, CUkernel* kernel);

 private:
  const char* const fatbin_;
  std::mutex mutex_;
  CUlibrary library_ = nullptr;
};

// One that PTXD_KERNEL defines.
class Kernel {
 public:
  constexpr Kernel(Module& module, const char* name) : module_(module), name_(name) {}

  // A grid may have any size. One that is empty launches nothing, and one that is too large for a
  // launch takes several.
  cublasStatus_t Launch(CUstream stream, Place grid, unsigned threads, const void* arguments);

 private:
  Module& module_;
  const char* const name_;
  std::atomic<CUkernel> kernel_ = nullptr;
};

// The four that PTXD_KERNELS defines.
struct Kernels {
  // For a type that Computed gives.
  Kernel& For(cudaDataType type) {
    return type == CUDA_R_32F ? s : type == CUDA_R_64F ? d : type == CUDA_C_32F ? c : z;
  }

  Kernel s, d, c, z;
};

#define PTXD_FIND_KERNELS(module, name) \
  {{module, "ptxd_" #name "_s"},        \
   {module, "ptxd_" #name "_d"},        \
   {module, "ptxd_" #name "_c"},        \
   {module, "ptxd_" #name "_z"}}

inline int64_t BlocksFor(int64_t count, int64_t each) { return count / each + (count % each != 0); }

}  // namespace ptxd::blas
