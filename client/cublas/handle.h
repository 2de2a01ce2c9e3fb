// A cuBLAS handle, and the functions that take one and do no work on the GPU.
#pragma once

#include <cstddef>
#include <memory>

#include "client/cublas/hipblas.h"
#include "client/cublas/types.h"
#include "client/shim/api/cuda_types.h"

struct cublasContext {
  CUcontext context = nullptr;
  // Null where our own kernels do all the work.
  std::unique_ptr<ptxd::cublas::HipBlas> hipblas;

  CUstream stream = nullptr;
  int pointer_mode = CUBLAS_POINTER_MODE_HOST;
  int atomics_mode = 0;
  int math_mode = 0;

  // Hints and permissions, which are only given back.
  int sm_count_target = 0;
  int emulation_strategy = 0;
  int special_values = 0xffff;
  int mantissa_control = 0;
  int max_mantissa_bits = 0;
  int mantissa_bit_offset = 0;
  int* mantissa_bits = nullptr;
};

namespace ptxd::cublas {

using Handle = cublasContext;

// Of cublasMath_t.
inline constexpr int kTf32Math = 3;
inline constexpr int kFullPrecisionReductions = 16;

// Gives the thread the context that the runtime would, if it has none or that has been reset.
Status EnsureContext(CUcontext* context);

// Makes a context current for as long as it lives.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

  bool ok() const { return ok_; }

 private:
  bool ok_ = false;
  bool pushed_ = false;
};

Status Create(Handle** out);
Status Destroy(Handle* handle);
Status SetWorkspace(Handle* handle, void* workspace, size_t size);

bool IsFlag(int value);
bool IsCount(int value);
bool IsMathMode(int mode);
bool IsEmulationStrategy(int strategy);
inline constexpr auto kAnything = [](auto) { return true; };

template <auto kField>
using FieldType = std::remove_reference_t<decltype(std::declval<Handle&>().*kField)>;

template <auto kField, auto kIsValid>
Status Set(Handle* handle, FieldType<kField> value) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!kIsValid(value)) return CUBLAS_STATUS_INVALID_VALUE;
  handle->*kField = value;
  return CUBLAS_STATUS_SUCCESS;
}

template <auto kField>
Status Get(Handle* handle, FieldType<kField>* value) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (value == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *value = handle->*kField;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace ptxd::cublas
