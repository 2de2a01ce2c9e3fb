// The types of cuBLAS's parameters, beyond those that it shares with cuBLASLt.
#pragma once

#include <atomic>
#include <cstdint>
#include <type_traits>

#include "client/blas/types.h"

struct cublasContext;

namespace ptxd::cublas {

using Status = cublasStatus_t;
using Op = cublasOperation_t;
using Fill = cublasFillMode_t;
using Diag = cublasDiagType_t;
using Side = cublasSideMode_t;
using Type = cudaDataType;

// An `int`, but in a function whose name ends in _64.
using Size = int64_t;
// Always 64 bits.
using Stride = long long;
static_assert(!std::is_same_v<Size, Stride>);

// What a parameter points to: a number of the routine's type, a real of its precision, or a Size.
struct Number;
struct Real;
struct Index;

enum class Algorithm : int { kDefault = -1 };

inline constexpr Type kH = CUDA_R_16F;
inline constexpr Type kT = CUDA_R_16BF;
inline constexpr Type kS = CUDA_R_32F;
inline constexpr Type kD = CUDA_R_64F;
inline constexpr Type kC = CUDA_C_32F;
inline constexpr Type kZ = CUDA_C_64F;

constexpr bool IsComplex(Type type) { return type == kC || type == kZ; }
// The real type that `type` is computed in.
constexpr Type RealOf(Type type) { return type == kD || type == kZ ? kD : kS; }
constexpr cublasComputeType_t ComputeTypeOf(Type type) {
  return RealOf(type) == kD ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

// One exported function. Those of a family share their code, and differ in this.
struct Routine {
  const char* name;
  // Whether its sizes have 64 bits.
  bool wide = false;
  // Of the elements, unless the caller names it.
  Type type = kS;
  // It is the Hermitian, or the conjugating, form.
  bool conjugate = false;
  // It solves with a triangle, where its sibling multiplies.
  bool solve = false;
  // Its output is float, though its input is not.
  bool float_output = false;
  // The hipBLAS function that does its work, without "hipblas", where the names differ.
  const char* hip_name = nullptr;

  // The narrow and the wide form of that function, once `resolved` is set. Either may be null.
  std::atomic<void*> hip_functions[2] = {};
  std::atomic<bool> resolved = false;
  std::atomic_flag refused = {};
};

}  // namespace ptxd::cublas
