// Copies of vectors and matrices between the host and the device. Get is Set with other pointers.
#pragma once

#include "client/cublas/types.h"
#include "client/shim/api/cuda_types.h"

namespace ptxd::cublas {

Status MoveVector(Size n, Size element, const void* from, Size from_inc, void* to, Size to_inc);
Status MoveVectorAsync(Size n, Size element, const void* from, Size from_inc, void* to, Size to_inc,
                       CUstream stream);
Status MoveMatrix(Size rows, Size columns, Size element, const void* from, Size from_ld, void* to,
                  Size to_ld);
Status MoveMatrixAsync(Size rows, Size columns, Size element, const void* from, Size from_ld,
                       void* to, Size to_ld, CUstream stream);

}  // namespace ptxd::cublas
