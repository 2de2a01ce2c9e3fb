#include "client/cublas/transfer.h"

#include <optional>

#include "client/blas/launch.h"
#include "client/cublas/handle.h"
#include "client/shim/api/cuda_functions.h"

namespace ptxd::cublas {
namespace {

CUresult Move(const CUDA_MEMCPY2D& copy, std::optional<CUstream> stream) {
  const size_t width = copy.WidthInBytes;
  if (copy.Height == 1 || (copy.srcPitch == width && copy.dstPitch == width)) {
    return stream ? cuMemcpyAsync(copy.dstDevice, copy.srcDevice, width * copy.Height, *stream)
                  : cuMemcpy(copy.dstDevice, copy.srcDevice, width * copy.Height);
  }
  return stream ? cuMemcpy2DAsync_v2(&copy, *stream) : cuMemcpy2DUnaligned_v2(&copy);
}

Status Move(Size rows, Size columns, Size element, const void* from, Size from_ld, void* to,
            Size to_ld, std::optional<CUstream> stream) {
  if (rows < 0 || columns < 0 || element <= 0 || from_ld <= 0 || to_ld <= 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (rows == 0 || columns == 0) return CUBLAS_STATUS_SUCCESS;
  CUcontext context = nullptr;
  PTXD_BLAS_TRY(EnsureContext(&context));
  const CUDA_MEMCPY2D copy{
      .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
      .srcDevice = reinterpret_cast<CUdeviceptr>(from),
      .srcPitch = static_cast<size_t>(from_ld) * element,
      .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
      .dstDevice = reinterpret_cast<CUdeviceptr>(to),
      .dstPitch = static_cast<size_t>(to_ld) * element,
      .WidthInBytes = static_cast<size_t>(rows) * element,
      .Height = static_cast<size_t>(columns),
  };
  return Move(copy, stream) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

}  // namespace

Status MoveVector(Size n, Size element, const void* from, Size from_inc, void* to, Size to_inc) {
  return Move(1, n, element, from, from_inc, to, to_inc, std::nullopt);
}

Status MoveVectorAsync(Size n, Size element, const void* from, Size from_inc, void* to, Size to_inc,
                       CUstream stream) {
  return Move(1, n, element, from, from_inc, to, to_inc, stream);
}

Status MoveMatrix(Size rows, Size columns, Size element, const void* from, Size from_ld, void* to,
                  Size to_ld) {
  return Move(rows, columns, element, from, from_ld, to, to_ld, std::nullopt);
}

Status MoveMatrixAsync(Size rows, Size columns, Size element, const void* from, Size from_ld,
                       void* to, Size to_ld, CUstream stream) {
  return Move(rows, columns, element, from, from_ld, to, to_ld, stream);
}

}  // namespace ptxd::cublas
