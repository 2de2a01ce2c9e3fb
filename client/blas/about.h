// What libcublas and libcublasLt say of their version and their statuses.
#pragma once

#include "client/blas/types.h"

namespace ptxd::blas {

struct Version {
  cublasStatus_t GetProperty(libraryPropertyType property, int* value) const {
    if (value == nullptr || property < MAJOR_VERSION || property > PATCH_LEVEL) {
      return CUBLAS_STATUS_INVALID_VALUE;
    }
    const int parts[] = {cublas / 10000, cublas / 100 % 100, cublas % 100};
    *value = parts[property];
    return CUBLAS_STATUS_SUCCESS;
  }

  int cublas;
  int cudart;
};

constexpr Version VersionOf(int major) {
  return major == 12 ? Version{120901, 12090} : Version{130100, 13000};
}

#define PTXD_CUBLAS_STATUSES(X)                                     \
  X(SUCCESS, "success")                                             \
  X(NOT_INITIALIZED, "the library or the GPU could not be started") \
  X(ALLOC_FAILED, "out of memory")                                  \
  X(INVALID_VALUE, "an argument is invalid")                        \
  X(ARCH_MISMATCH, "the GPU lacks a feature that is needed")        \
  X(MAPPING_ERROR, "GPU memory could not be reached")               \
  X(EXECUTION_FAILED, "a kernel could not be run")                  \
  X(INTERNAL_ERROR, "an internal error")                            \
  X(NOT_SUPPORTED, "the operation is not supported")                \
  X(LICENSE_ERROR, "a licence is missing")

inline const char* StatusName(cublasStatus_t status) {
#define PTXD_NAME(name, text) \
  if (status == CUBLAS_STATUS_##name) return "CUBLAS_STATUS_" #name;
  PTXD_CUBLAS_STATUSES(PTXD_NAME)
#undef PTXD_NAME
  return "<unknown>";
}

inline const char* StatusString(cublasStatus_t status) {
#define PTXD_TEXT(name, text) \
  if (status == CUBLAS_STATUS_##name) return text;
  PTXD_CUBLAS_STATUSES(PTXD_TEXT)
#undef PTXD_TEXT
  return "an unknown status";
}

}  // namespace ptxd::blas
