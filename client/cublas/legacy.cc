#include "client/cublas/legacy.h"

#include <cstring>
#include <mutex>
#include <utility>

#include "client/blas/launch.h"
#include "client/cublas/library.h"
#include "client/shim/api/cuda_functions.h"

namespace ptxd::cublas {
namespace {

constinit std::mutex mutex;
constinit Handle* handle = nullptr;
constinit thread_local Status last_error = CUBLAS_STATUS_SUCCESS;

}  // namespace

Handle* LegacyHandle() {
  const std::lock_guard lock(mutex);
  if (handle == nullptr) Create(&handle);
  return handle;
}

void KeepStatus(Status status) {
  if (status != CUBLAS_STATUS_SUCCESS) last_error = status;
}

int PlaceOf(char letter, const char* letters) {
  if (letter >= 'a' && letter <= 'z') letter += 'A' - 'a';
  const char* found = letter != '\0' ? std::strchr(letters, letter) : nullptr;
  return found != nullptr ? static_cast<int>(found - letters) : -1;
}

Status LegacyInit() {
  return LegacyHandle() != nullptr ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

Status LegacyShutdown() {
  const std::lock_guard lock(mutex);
  return Destroy(std::exchange(handle, nullptr));
}

Status LegacyGetError() { return std::exchange(last_error, CUBLAS_STATUS_SUCCESS); }

Status LegacyGetVersion(int* version) { return GetVersion(nullptr, version); }

Status LegacyAlloc(int n, int element, void** address) {
  if (n <= 0 || element <= 0 || address == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  CUcontext context = nullptr;
  PTXD_BLAS_TRY(EnsureContext(&context));
  return blas::ToStatus(
      cuMemAlloc_v2(reinterpret_cast<CUdeviceptr*>(address), static_cast<size_t>(n) * element));
}

Status LegacyFree(void* address) {
  CUcontext context = nullptr;
  PTXD_BLAS_TRY(EnsureContext(&context));
  return blas::ToStatus(cuMemFree_v2(reinterpret_cast<CUdeviceptr>(address)));
}

Status LegacySetStream(CUstream stream) {
  return Set<&Handle::stream, kAnything>(LegacyHandle(), stream);
}

Status LegacyTrmm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n,
                  const Number* alpha, const void* a, Size lda, void* b, Size ldb) {
  return Trmm(call, side, fill, op, diag, m, n, alpha, a, lda, b, ldb, b, ldb);
}

// `b` is the entry point's own copy.
Status LegacyComplexRotg(Call& call, void* a, const Number* b, void* c, void* s) {
  return Rotg(call, a, const_cast<Number*>(b), c, s);
}

}  // namespace ptxd::cublas
