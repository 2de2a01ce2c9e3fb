// BLAS on kernels of our own, which ptxd serves like any others.
//
// Every function works in the current context, in the order of the stream that it is given, and
// may be called from many threads. It may be captured into a graph, unless it has a result for the
// host: then it waits for the stream. The same call gives the same bits.
//
// The caller has checked sizes, leading dimensions and enumerations. An empty problem is fine.
// Types that do not go together give CUBLAS_STATUS_NOT_SUPPORTED, and no message. A zero alpha
// reads neither factor, and a zero beta does not read what it scales.
#pragma once

#include <cstddef>
#include <cstdint>

#include "client/blas/types.h"

struct CUstream_st;

namespace ptxd::blas {

struct Queue {
  CUstream_st* stream = nullptr;
  // Whether scalars, and the results of reductions, are in device memory.
  bool scalars_on_device = false;
};

// By columns, in device memory. Outputs are written through `data` too.
struct Matrix {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int64_t ld = 0;
  // In elements, from one member of a batch to the next.
  int64_t stride = 0;
  // `data` is an array with a pointer to each member.
  bool indirect = false;
};

// With a negative `inc`, `data` is still the lowest address, and the first element is the highest.
struct Vector {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int64_t inc = 1;
  int64_t stride = 0;
  bool indirect = false;
};

// Zero for a type that no kernel takes.
size_t SizeOf(cudaDataType type);

// Level 3.

enum class Activation : uint8_t { kNone, kRelu, kGelu };

// What cuBLASLt adds to a product: D = activation(alpha op(A) op(B) + beta C + bias).
struct Epilogue {
  // The output. Without data, it is C.
  Matrix d;
  // Has an element for each row, or none if it has no data.
  Vector bias;
  // Receives the argument of the activation, if it has data.
  Matrix aux;
  Activation activation = Activation::kNone;
  // Alpha or beta is an array in device memory, with an element for each row.
  bool alpha_by_row = false;
  bool beta_by_row = false;
  // Beta is on the host whatever the queue says.
  bool beta_on_host = false;
  // Which matrices are stored by rows. `aux` goes with D.
  bool a_by_rows = false;
  bool b_by_rows = false;
  bool c_by_rows = false;
  bool d_by_rows = false;
};

// C = alpha op(A) op(B) + beta C, where C is m by n.
struct GemmProblem {
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  // Both have the type that ScaleType gives.
  const void* alpha = nullptr;
  const void* beta = nullptr;
  Matrix a;
  Matrix b;
  Matrix c;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  int64_t batch = 1;
  // Only this triangle of C is read and written, as syrk and gemmt need.
  cublasFillMode_t fill = CUBLAS_FILL_MODE_FULL;
  // As herk and her2k need: a scalar has only a real part, and so has the diagonal of the result.
  bool real_alpha = false;
  bool real_beta = false;
  bool real_diagonal = false;
};

// The type of alpha and beta, for a C of this type.
cudaDataType ScaleType(cublasComputeType_t compute, cudaDataType c);
// Whether Gemm takes these types. They are those of cublasGemmEx, and cuBLASLt's 8-bit C.
bool HasGemm(cublasComputeType_t compute, cudaDataType a, cudaDataType b, cudaDataType c);
bool HasEpilogue(const Epilogue& epilogue, cublasComputeType_t compute, cudaDataType c);
cublasStatus_t Gemm(const Queue& queue, const GemmProblem& problem, const Epilogue& epilogue = {});

// B = alpha op(A)^-1 B, or alpha B op(A)^-1 on the right, where B is m by n. For S, D, C and Z.
struct TrsmProblem {
  cublasSideMode_t side = CUBLAS_SIDE_LEFT;
  cublasFillMode_t fill = CUBLAS_FILL_MODE_LOWER;
  cublasOperation_t op = CUBLAS_OP_N;
  cublasDiagType_t diag = CUBLAS_DIAG_NON_UNIT;
  int64_t m = 0;
  int64_t n = 0;
  const void* alpha = nullptr;
  Matrix a;
  Matrix b;
  int64_t batch = 1;
};
cublasStatus_t Trsm(const Queue& queue, const TrsmProblem& problem);

// C = alpha op(A) + beta op(B), where C is m by n, and may be A or B if that is not transposed.
// The three may differ in type. Alpha and beta have the type `scale`. A term with no data is zero.
struct GeamProblem {
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
  int64_t m = 0;
  int64_t n = 0;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  cudaDataType scale = CUDA_R_32F;
  Matrix a;
  Matrix b;
  Matrix c;
  int64_t batch = 1;
};
cublasStatus_t Geam(const Queue& queue, const GeamProblem& problem);

// C = diag(x) A, or A diag(x) on the right, where both are m by n. For S, D, C and Z.
cublasStatus_t Dgmm(const Queue& queue, cublasSideMode_t side, int64_t m, int64_t n,
                    const Matrix& a, const Vector& x, const Matrix& c);

// Level 2.

// y = alpha op(A) x + beta y, where A is m by n. A and x have one type: S, D, C or Z, with y and
// the scalars the same, or a 16-bit float, with y the same or float, and float scalars. As in the
// reference BLAS, y is left alone if m or n is zero.
struct GemvProblem {
  cublasOperation_t op = CUBLAS_OP_N;
  int64_t m = 0;
  int64_t n = 0;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  Matrix a;
  Vector x;
  Vector y;
  int64_t batch = 1;
};
cublasStatus_t Gemv(const Queue& queue, const GemvProblem& problem);

// A += alpha x y^T, or alpha x y^H, where A is m by n. For S, D, C and Z.
cublasStatus_t Ger(const Queue& queue, int64_t m, int64_t n, const void* alpha, const Vector& x,
                   const Vector& y, bool conjugate_y, const Matrix& a);

// Level 1. Vectors are S, D, C, Z or 16-bit floats, which are computed as float, and two vectors
// have one type. A scalar or a result has the type that is given with it. Where the reference BLAS
// does nothing, or gives zero, for an `n` or `inc` that is not positive, so do these.

struct Scalar {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
};

struct Result {
  void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
};

cublasStatus_t Axpy(const Queue& queue, int64_t n, Scalar alpha, const Vector& x, const Vector& y);
// Alpha may be real for a complex vector.
cublasStatus_t Scal(const Queue& queue, int64_t n, Scalar alpha, const Vector& x);
cublasStatus_t Copy(const Queue& queue, int64_t n, const Vector& x, const Vector& y);
cublasStatus_t Swap(const Queue& queue, int64_t n, const Vector& x, const Vector& y);
// Only the real part of `c` counts. For complex vectors, `s` may be real or complex.
cublasStatus_t Rot(const Queue& queue, int64_t n, const Vector& x, const Vector& y, Scalar c,
                   Scalar s);
// `param` is five numbers.
cublasStatus_t Rotm(const Queue& queue, int64_t n, const Vector& x, const Vector& y, Scalar param);
// `a` and `b` have one type. `c` may be real where they and `s` are complex.
cublasStatus_t Rotg(const Queue& queue, Result a, Result b, Result c, Result s);
cublasStatus_t Rotmg(const Queue& queue, Result d1, Result d2, Result x1, Scalar y1, Result param);

cublasStatus_t Dot(const Queue& queue, int64_t n, const Vector& x, const Vector& y,
                   bool conjugate_x, Result result);
cublasStatus_t Nrm2(const Queue& queue, int64_t n, const Vector& x, Result result);
cublasStatus_t Asum(const Queue& queue, int64_t n, const Vector& x, Result result);
// The first element of the greatest, or least, magnitude, counted from 1.
cublasStatus_t Iamax(const Queue& queue, int64_t n, const Vector& x, int32_t* result);
cublasStatus_t Iamax(const Queue& queue, int64_t n, const Vector& x, int64_t* result);
cublasStatus_t Iamin(const Queue& queue, int64_t n, const Vector& x, int32_t* result);
cublasStatus_t Iamin(const Queue& queue, int64_t n, const Vector& x, int64_t* result);

}  // namespace ptxd::blas
