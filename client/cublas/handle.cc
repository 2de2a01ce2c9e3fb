#include "client/cublas/handle.h"

#include <cstdint>

#include "client/blas/launch.h"
#include "client/blas/rocm.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/support.h"

namespace ptxd::cublas {
namespace {

// cudaDeviceReset leaves the primary context current, and the next use is to start it again.
CUresult Revive(CUcontext context) {
  int count = 0;
  PTXD_TRY(cuDeviceGetCount(&count));
  for (int device = 0; device < count; ++device) {
    CUcontext primary = nullptr;
    PTXD_TRY(cuDevicePrimaryCtxRetain(&primary, device));
    if (primary == context) return CUDA_SUCCESS;
    PTXD_TRY(cuDevicePrimaryCtxRelease_v2(device));
  }
  return CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace

Status EnsureContext(CUcontext* context) {
  PTXD_BLAS_TRY(blas::EnterContext());
  size_t limit = 0;
  CUresult result = cuCtxGetCurrent(context);
  if (result == CUDA_SUCCESS) result = cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE);
  if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) result = Revive(*context);
  return result == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

ContextScope::ContextScope(CUcontext context) {
  CUcontext current = nullptr;
  if (cuCtxGetCurrent(&current) != CUDA_SUCCESS) return;
  pushed_ = current != context && cuCtxPushCurrent_v2(context) == CUDA_SUCCESS;
  ok_ = current == context || pushed_;
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (pushed_) cuCtxPopCurrent_v2(&popped);
}

Status Create(Handle** out) {
  if (out == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  auto handle = std::make_unique<Handle>();
  PTXD_BLAS_TRY(EnsureContext(&handle->context));
  PTXD_BLAS_TRY(HipBlas::Open(handle->hipblas));
  *out = handle.release();
  return CUBLAS_STATUS_SUCCESS;
}

// Waits for the device, as cuBLAS does. rocBLAS aborts if HIP fails while it frees a handle, which
// is so after a kernel's fault and in a global destructor.
Status Destroy(Handle* handle) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const std::unique_ptr<Handle> owned(handle);
  const ContextScope scope(handle->context);
  if (scope.ok() && cuCtxSynchronize() == CUDA_SUCCESS && handle->hipblas != nullptr) {
    handle->hipblas->Close();
  }
  return CUBLAS_STATUS_SUCCESS;
}

// Both paths take what they need from the stream's memory pool instead.
Status SetWorkspace(Handle* handle, void* workspace, size_t /*size*/) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const bool aligned = reinterpret_cast<uintptr_t>(workspace) % 256 == 0;
  return aligned ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

bool IsFlag(int value) { return value == 0 || value == 1; }
bool IsCount(int value) { return value >= 0; }
bool IsEmulationStrategy(int strategy) { return strategy >= 0 && strategy <= 2; }

// One of four modes, with flags for two kinds of emulation and for reductions.
bool IsMathMode(int mode) { return mode >= 0 && mode < 2 * kFullPrecisionReductions; }

}  // namespace ptxd::cublas
