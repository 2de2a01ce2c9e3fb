#include "client/cublas/library.h"

#include "client/cublas/call.h"
#include "client/shim/support.h"

namespace ptxd::cublas {
namespace {

constexpr char kNoLog[] = ". For a log of the calls that go to hipBLAS, set ROCBLAS_LAYER=1";

}  // namespace

// The handle may be null.
Status GetVersion(Handle* /*handle*/, int* version) {
  if (version == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *version = kVersion.cublas;
  return CUBLAS_STATUS_SUCCESS;
}

Status GetProperty(libraryPropertyType property, int* value) {
  return kVersion.GetProperty(property, value);
}

size_t GetRuntimeVersion() { return kVersion.cudart; }

void Xerbla(const char* routine, int place) {
  shim::Fail(CUDA_ERROR_INVALID_VALUE, "argument %d of %s is invalid", place,
             shim::Printable(routine != nullptr ? routine : "").c_str());
}

Status ConfigureLogger(int on, int /*to_stdout*/, int /*to_stderr*/, const char* /*file*/) {
  static constinit Routine routine{"cublasLoggerConfigure"};
  return on == 0 ? CUBLAS_STATUS_SUCCESS : Refuse(routine, kNoLog);
}

Status SetLoggerCallback(void* callback) {
  static constinit Routine routine{"cublasSetLoggerCallback"};
  return callback == nullptr ? CUBLAS_STATUS_SUCCESS : Refuse(routine, kNoLog);
}

Status GetLoggerCallback(void** callback) {
  if (callback == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *callback = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace ptxd::cublas
