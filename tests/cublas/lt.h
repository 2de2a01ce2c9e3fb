// cuBLASLt's descriptors, with the numbers of its published header.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/blas/types.h"
#include "tests/cublas/library.h"

namespace ptxd::test::lt {

inline constexpr int kLayoutOrder = 1, kLayoutBatch = 5, kLayoutStride = 6, kLayoutBatchMode = 8;
inline constexpr int kPointerMode = 2, kOpA = 3, kOpB = 4, kEpilogue = 7, kBiasPointer = 8,
                     kBiasStride = 10, kAuxPointer = 11, kAuxLd = 12, kAuxStride = 13,
                     kAScalePointer = 17, kBiasType = 26;
inline constexpr uint32_t kPlain = 1, kRelu = 2, kBias = 4, kGelu = 32, kAux = 128;

struct HeuristicResult {
  uint64_t algorithm[8];
  size_t workspace;
  cublasStatus_t state;
  float waves;
  int reserved[4];
};

// These are on the caller's storage, which has the size that CUDA 12.0 gives it.
struct Layout {
  Layout(const Library& in, cudaDataType type, int64_t rows, int64_t columns, int64_t ld)
      : library(in) {
    library.Call("LtMatrixLayoutInit_internal", this, sizeof storage, type, rows, columns, ld);
  }
  cublasStatus_t Set(int id, auto value) {
    return library.Call("LtMatrixLayoutSetAttribute", this, id, &value, sizeof value);
  }

  uint64_t storage[8];
  const Library& library;
};

struct Desc {
  Desc(const Library& in, cublasComputeType_t compute, cudaDataType scale) : library(in) {
    library.Call("LtMatmulDescInit_internal", this, sizeof storage, compute, scale);
  }
  cublasStatus_t Set(int id, auto value) {
    return library.Call("LtMatmulDescSetAttribute", this, id, &value, sizeof value);
  }

  uint64_t storage[23];
  const Library& library;
};

}  // namespace ptxd::test::lt
