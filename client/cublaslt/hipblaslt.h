// The host's hipBLASLt. What we use of it is the same in ROCm 6 and 7, under two library names.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/blas/types.h"

namespace ptxd::cublaslt {

// Its data types and epilogues have cuBLASLt's numbers. These do not.
enum class HipStatus : int { kSuccess = 0, kAllocFailed = 2 };
enum class HipOperation : int32_t { kPlain = 111, kTransposed = 112 };
enum class HipCompute : int { kF32 = 2, kTf32 = 6, kF64 = 7, kI32 = 9 };
enum class HipLayoutAttribute : int { kBatch = 0, kStride = 1 };
enum class HipDescAttribute : int { kOpA, kOpB, kEpilogue, kBias, kBiasType };
enum class HipPreferenceAttribute : int { kWorkspace = 1 };

struct HipAlgorithm {
  uint8_t data[16];
  size_t workspace;
};

struct HipHeuristicResult {
  HipAlgorithm algorithm;
  size_t workspace;
  HipStatus state;
  float waves;
  int reserved[4];
};

// X(name, parameters...) for each function. All return HipStatus.
#define PTXD_HIPBLASLT_FUNCTIONS(X)                                                         \
  X(Create, void**)                                                                         \
  X(MatrixLayoutCreate, void**, int, uint64_t, uint64_t, int64_t)                           \
  X(MatrixLayoutSetAttribute, void*, HipLayoutAttribute, const void*, size_t)               \
  X(MatrixLayoutDestroy, void*)                                                             \
  X(MatmulDescCreate, void**, HipCompute, int)                                              \
  X(MatmulDescSetAttribute, void*, HipDescAttribute, const void*, size_t)                   \
  X(MatmulDescDestroy, void*)                                                               \
  X(MatmulPreferenceCreate, void**)                                                         \
  X(MatmulPreferenceSetAttribute, void*, HipPreferenceAttribute, const void*, size_t)       \
  X(MatmulPreferenceDestroy, void*)                                                         \
  X(MatmulAlgoGetHeuristic, void*, void*, void*, void*, void*, void*, void*, int,           \
    HipHeuristicResult*, int*)                                                              \
  X(Matmul, void*, void*, const void*, const void*, void*, const void*, void*, const void*, \
    const void*, void*, const void*, void*, const HipAlgorithm*, void*, size_t, void*)

struct HipblasLt {
#define PTXD_HIPBLASLT_MEMBER(name, ...) HipStatus (*name)(__VA_ARGS__) = nullptr;
  PTXD_HIPBLASLT_FUNCTIONS(PTXD_HIPBLASLT_MEMBER)
#undef PTXD_HIPBLASLT_MEMBER
};

// Filled by the first call of FindHipHandle that gives a handle.
extern HipblasLt hipblaslt;

struct HipHandle {
  // Null if our own kernels are to do the work.
  void* handle = nullptr;
  // Other streams use it too. It holds the counters by which the blocks of a product that has a
  // workspace meet, so it must then be given none.
  bool is_shared = false;
  // The answer may be better once no stream is being captured.
  bool is_final = true;
};

// For one of HIP's streams, on the thread's device in HIP. Fails, with a message, only if
// PTXD_HIPBLASLT_LIBRARY names something that cannot be used.
cublasStatus_t FindHipHandle(int device, void* stream, HipHandle* found);

}  // namespace ptxd::cublaslt
