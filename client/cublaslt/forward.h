// Hands a product to hipBLASLt, if that can do it.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

#include "client/blas/blas.h"

namespace ptxd::cublaslt {

// How many problems each thread keeps hipBLASLt's descriptors and algorithm for.
extern std::atomic<size_t> plan_capacity;

// For a checked problem that is not empty, with a D and with scalars on the host. Nothing if our
// own kernels are to do it. A problem that the thread has seen takes no lock and allocates nothing.
std::optional<cublasStatus_t> Forward(CUstream_st* stream, blas::GemmProblem problem,
                                      blas::Epilogue epilogue, void* workspace,
                                      size_t workspace_size);

}  // namespace ptxd::cublaslt
