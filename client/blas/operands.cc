#include "client/blas/operands.h"

#include <utility>

namespace ptxd::blas {

size_t SizeOf(cudaDataType type) {
  switch (type) {
    case CUDA_R_8I:
      return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF:
    case CUDA_C_8I:
      return 2;
    case CUDA_R_32F:
    case CUDA_R_32I:
      return 4;
    case CUDA_R_64F:
    case CUDA_C_32F:
      return 8;
    case CUDA_C_64F:
      return 16;
    default:
      return 0;
  }
}

bool IsStandard(cudaDataType type) {
  return type == CUDA_R_32F || type == CUDA_R_64F || IsComplex(type);
}

bool IsShortFloat(cudaDataType type) { return type == CUDA_R_16F || type == CUDA_R_16BF; }

cudaDataType Computed(cudaDataType type) { return IsStandard(type) ? type : CUDA_R_32F; }

cudaDataType RealPart(cudaDataType type) {
  return type == CUDA_C_32F ? CUDA_R_32F : type == CUDA_C_64F ? CUDA_R_64F : type;
}

View ViewOf(const Matrix& matrix, cublasOperation_t op) {
  const int64_t size = SizeOf(matrix.type);
  const View view{.data = static_cast<char*>(const_cast<void*>(matrix.data)),
                  .row_step = size,
                  .column_step = matrix.ld * size,
                  .member_step = matrix.stride * size,
                  .type = matrix.type,
                  .indirect = matrix.indirect,
                  .conjugate = op == CUBLAS_OP_C};
  return op == CUBLAS_OP_N ? view : Transposed(view);
}

View ViewOf(const Vector& vector, int64_t length) {
  View view = ViewOf(Matrix{vector.data, vector.type, 0, vector.stride, vector.indirect});
  view.row_step *= vector.inc;
  if (vector.inc < 0) view.offset = view.At(1 - length, 0);
  return view;
}

View Transposed(View view) {
  std::swap(view.row_step, view.column_step);
  return view;
}

View From(View view, int64_t row, int64_t column) {
  view.offset += view.At(row, column);
  return view;
}

Factor FactorOf(const void* data, cudaDataType type, bool on_device) {
  const auto* bytes = static_cast<const char*>(data);
  if (on_device) return {.data = bytes, .type = type};
  if (type == CUDA_R_32I) return Constant(Get<int32_t>(bytes));
  if (!IsStandard(type)) return Constant(Load<float>(type, bytes));
  return {.value = RealPart(type) == CUDA_R_64F
                       ? Load<Complex<double>>(type, bytes)
                       : Widen<Complex<double>>(Load<Complex<float>>(type, bytes))};
}

Factor Constant(double value) { return {.value = {value, 0}}; }

}  // namespace ptxd::blas
