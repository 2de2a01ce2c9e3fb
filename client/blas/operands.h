// Turns the operands of blas.h into those of kernels.
#pragma once

#include <cstdint>

#include "client/blas/kernels/arguments.h"
#include "client/shim/api/cuda_types.h"

namespace ptxd::blas {

// Whether it is S, D, C or Z.
bool IsStandard(cudaDataType type);
bool IsShortFloat(cudaDataType type);
// The standard type in which kernels compute with numbers of this one.
cudaDataType Computed(cudaDataType type);
cudaDataType RealPart(cudaDataType type);

// Of op(matrix).
View ViewOf(const Matrix& matrix, cublasOperation_t op = CUBLAS_OP_N);
// As a column of `length` rows, which every further column repeats.
View ViewOf(const Vector& vector, int64_t length);
View Transposed(View view);
// Starts at that element.
View From(View view, int64_t row, int64_t column);

// Reads a scalar now if it is on the host.
Factor FactorOf(const void* data, cudaDataType type, bool on_device);
Factor Constant(double value);

// `p` may have any steps for D. `scale` is the type of ScaleType.
cublasStatus_t Multiply(CUstream stream, ProductArguments p, cudaDataType scale, int64_t batch);

}  // namespace ptxd::blas
