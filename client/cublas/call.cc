#include "client/cublas/call.h"

#include <complex>
#include <cstdint>

#include "client/shim/api/cuda_functions.h"
#include "client/shim/support.h"

namespace ptxd::cublas {
namespace {

template <typename T>
bool IsZero(const void* scalar) {
  return *static_cast<const T*>(scalar) == T{};
}

}  // namespace

Status Refuse(Routine& routine, const char* detail) {
  if (!routine.refused.test_and_set()) {
    shim::Fail(CUDA_ERROR_NOT_SUPPORTED, "%s is not supported%s", routine.name, detail);
  }
  return CUBLAS_STATUS_NOT_SUPPORTED;
}

Call::Call(Handle& handle, Routine& routine)
    : handle_(handle),
      routine_(routine),
      hipblas_(handle.hipblas.get()),
      modes_{{handle.stream, handle.pointer_mode == CUBLAS_POINTER_MODE_DEVICE},
             handle.atomics_mode != 0} {}

Status Call::Make(Handle* handle, Routine& routine, const void* body, Function function) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const ContextScope scope(handle->context);
  if (!scope.ok()) return CUBLAS_STATUS_NOT_INITIALIZED;
  Call call(*handle, routine);
  const Status status = function(call, body);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) return status;
  return call.Refuse(" for these data types. Convert the data to float or double first");
}

bool Call::math_allows_tf32() const { return (handle_.math_mode & kTf32Math) == kTf32Math; }

bool Call::IsKnownNonzero(const void* scalar, Type type) const {
  if (queue().scalars_on_device || scalar == nullptr) return false;
  switch (type) {
    case kH:
      return (*static_cast<const uint16_t*>(scalar) & 0x7fff) != 0;
    case kS:
      return !IsZero<float>(scalar);
    case kD:
      return !IsZero<double>(scalar);
    case kC:
      return !IsZero<std::complex<float>>(scalar);
    case kZ:
      return !IsZero<std::complex<double>>(scalar);
    default:
      return !IsZero<int32_t>(scalar);
  }
}

void Call::AvoidCapturing() {
  if (hipblas_ == nullptr) return;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (cuStreamIsCapturing(queue().stream, &status) != CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_NONE) {
    hipblas_ = nullptr;
  }
}

Status Call::Invalid(const char* parameter) const {
  shim::Fail(CUDA_ERROR_INVALID_VALUE, "%s was given an invalid %s", routine_.name, parameter);
  return CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace ptxd::cublas
