#include "client/blas/launch.h"

#include "client/shim/api/cuda_functions.h"

namespace ptxd::blas {

cublasStatus_t ToStatus(CUresult result) {
  switch (result) {
    case CUDA_SUCCESS:
      return CUBLAS_STATUS_SUCCESS;
    case CUDA_ERROR_OUT_OF_MEMORY:
      return CUBLAS_STATUS_ALLOC_FAILED;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_CONTEXT:
      return CUBLAS_STATUS_NOT_INITIALIZED;
    default:
      return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

CUresult Module::Find(const char* name, CUkernel* kernel) {
  const std::lock_guard lock(mutex_);
  if (library_ == nullptr) {
    const CUresult result =
        cuLibraryLoadData(&library_, fatbin_, nullptr, nullptr, 0, nullptr, nullptr, 0);
    if (result != CUDA_SUCCESS) return result;
  }
  return cuLibraryGetKernel(kernel, library_, name);
}

cublasStatus_t Kernel::Launch(CUstream stream, Place grid, unsigned threads,
                              const void* arguments) {
  if (grid.x <= 0 || grid.y <= 0 || grid.z <= 0) return CUBLAS_STATUS_SUCCESS;
  CUkernel kernel = kernel_.load(std::memory_order_acquire);
  if (kernel == nullptr) {
    PTXD_BLAS_TRY(ToStatus(module_.Find(name_, &kernel)));
    kernel_.store(kernel, std::memory_order_release);
  }
  // CUDA's limit for y and z. AMD's for x, 2^32 threads, is not far above it.
  constexpr int64_t kMost = 65535;
  Place first;
  void* parameters[] = {const_cast<void*>(arguments), &first};
  for (first.z = 0; first.z < grid.z; first.z += kMost) {
    for (first.y = 0; first.y < grid.y; first.y += kMost) {
      for (first.x = 0; first.x < grid.x; first.x += kMost) {
        PTXD_BLAS_TRY(ToStatus(
            cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), Min(grid.x - first.x, kMost),
                           Min(grid.y - first.y, kMost), Min(grid.z - first.z, kMost), threads, 1,
                           1, 0, stream, parameters, nullptr)));
      }
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace ptxd::blas
