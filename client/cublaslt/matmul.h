// cuBLASLt's operations. A handle holds nothing, so that any other, such as cuBLAS's, serves too.
#pragma once

#include <cstddef>

#include "client/cublaslt/descriptors.h"
#include "client/shim/api/cuda_types.h"

// Returns CUBLAS_STATUS_INVALID_VALUE unless the condition holds.
#define PTXD_LT_REQUIRE(...) \
  PTXD_BLAS_TRY((__VA_ARGS__) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE)

namespace ptxd::cublaslt {

struct HeuristicResult {
  Algorithm algorithm;
  size_t workspace = 0;
  cublasStatus_t state = CUBLAS_STATUS_SUCCESS;
  float waves = 1;
  int reserved[4] = {};
};

// The one algorithm stands for the best that the workspace allows, so it is never looked at.
cublasStatus_t Matmul(void* handle, const MatmulDesc* desc, const void* alpha, const void* a,
                      const Layout* a_layout, const void* b, const Layout* b_layout,
                      const void* beta, const void* c, const Layout* c_layout, void* d,
                      const Layout* d_layout, const Algorithm* algorithm, void* workspace,
                      size_t workspace_size, CUstream stream);

cublasStatus_t CheckAlgorithm(void* handle, const MatmulDesc* desc, const Layout* a,
                              const Layout* b, const Layout* c, const Layout* d,
                              const Algorithm* algorithm, HeuristicResult* result);

cublasStatus_t GetHeuristic(void* handle, const MatmulDesc* desc, const Layout* a, const Layout* b,
                            const Layout* c, const Layout* d, const Preference* preference,
                            int room, HeuristicResult* results, int* count);

cublasStatus_t GetAlgorithmIds(void* handle, cublasComputeType_t compute, cudaDataType scale,
                               cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d,
                               int room, int* ids, int* count);

cublasStatus_t InitAlgorithm(void* handle, cublasComputeType_t compute, cudaDataType scale,
                             cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d, int id,
                             Algorithm* algorithm);

cublasStatus_t Transform(void* handle, const TransformDesc* desc, const void* alpha, const void* a,
                         const Layout* a_layout, const void* beta, const void* b,
                         const Layout* b_layout, void* c, const Layout* c_layout, CUstream stream);

}  // namespace ptxd::cublaslt
