// The GEMM family.
#include <cstddef>
#include <cstdint>

#include "client/blas/blas.h"
#include "client/cublas/routines.h"

namespace ptxd::cublas {
namespace {

using blas::GemmProblem;

// Programs in C still give a cudaDataType, as they did before cuBLAS 11.
cublasComputeType_t ComputeType(const Call& call, int given, Type input) {
  switch (given) {
    case kH:
      return CUBLAS_COMPUTE_16F;
    case kD:
    case kZ:
      return CUBLAS_COMPUTE_64F;
    case CUDA_R_32I:
      return CUBLAS_COMPUTE_32I;
    case kS:
    case kC:
    case CUBLAS_COMPUTE_32F:
      return input == kS && call.math_allows_tf32() ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                    : CUBLAS_COMPUTE_32F;
    default:
      return static_cast<cublasComputeType_t>(given);
  }
}

cublasComputeType_t ComputeType(const Call& call) {
  return ComputeType(call, call.type(), call.type());
}

// All of NVIDIA's algorithms are the same one here.
Status CheckAlgorithm(const Call& call, Algorithm algorithm) {
  const int number = static_cast<int>(algorithm);
  constexpr int kAutotune = 999;
  return call.Check({{"algo", (number >= -1 && number <= 23) || (number >= 99 && number <= 115) ||
                                  number == kAutotune}});
}

Status CheckShape(const Call& call, const GemmProblem& p) {
  PTXD_BLAS_TRY(call.Check({
      {"transa", IsValid(p.op_a)},
      {"transb", IsValid(p.op_b)},
      {"m", p.m >= 0},
      {"n", p.n >= 0},
      {"k", p.k >= 0},
      {"lda", Holds(p.a.ld, p.op_a == CUBLAS_OP_N ? p.m : p.k)},
      {"ldb", Holds(p.b.ld, p.op_b == CUBLAS_OP_N ? p.k : p.n)},
      {"ldc", Holds(p.c.ld, p.m)},
      {"batchCount", p.batch >= 0},
  }));
  return blas::HasGemm(p.compute, p.a.type, p.b.type, p.c.type) ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_NOT_SUPPORTED;
}

Status CheckPointers(const Call& call, const GemmProblem& p) {
  const Type scale = blas::ScaleType(p.compute, p.c.type);
  return call.Check({
      {"alpha", p.alpha != nullptr},
      {"beta", p.beta != nullptr},
      {"A", p.k == 0 || call.IsGiven(p.a.data, p.alpha, scale)},
      {"B", p.k == 0 || call.IsGiven(p.b.data, p.alpha, scale)},
      {"C", p.c.data != nullptr},
  });
}

// `rest` are hipBLAS's arguments from A on.
template <typename... Arguments>
Status Multiply(Call& call, const GemmProblem& p, Arguments... rest) {
  PTXD_BLAS_TRY(CheckShape(call, p));
  if (p.m == 0 || p.n == 0 || p.batch == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(CheckPointers(call, p));
  if (p.compute == CUBLAS_COMPUTE_32F_FAST_TF32) call.AllowTf32();
  call.AvoidCapturingDeviceScalars();
  PTXD_FORWARD(call, p.op_a, p.op_b, p.m, p.n, p.k, p.alpha, rest...);
  return blas::Gemm(call.queue(), p);
}

Status MultiplyBatchEx(Call& call, const GemmProblem& p) {
  return Multiply(call, p, p.a.data, p.a.type, p.a.ld, p.b.data, p.b.type, p.b.ld, p.beta, p.c.data,
                  p.c.type, p.c.ld, p.batch, p.compute, Algorithm::kDefault);
}

}  // namespace

Status Gemm(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const Number* alpha,
            const void* a, Size lda, const void* b, Size ldb, const Number* beta, void* c,
            Size ldc) {
  const Type type = call.type();
  const GemmProblem p{op_a,
                      op_b,
                      m,
                      n,
                      k,
                      alpha,
                      beta,
                      {a, type, lda},
                      {b, type, ldb},
                      {c, type, ldc},
                      ComputeType(call)};
  return Multiply(call, p, a, lda, b, ldb, beta, c, ldc);
}

Status GemmBatched(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                   const void* a, Size lda, const void* b, Size ldb, const void* beta, void* c,
                   Size ldc, Size batch) {
  const Type type = call.type();
  return Multiply(call,
                  {op_a, op_b, m, n, k, alpha, beta, Pointers(a, type, lda), Pointers(b, type, ldb),
                   Pointers(c, type, ldc), ComputeType(call), batch},
                  a, lda, b, ldb, beta, c, ldc, batch);
}

Status GemmStridedBatched(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                          const void* a, Size lda, Stride stride_a, const void* b, Size ldb,
                          Stride stride_b, const void* beta, void* c, Size ldc, Stride stride_c,
                          Size batch) {
  const Type type = call.type();
  return Multiply(call,
                  {op_a,
                   op_b,
                   m,
                   n,
                   k,
                   alpha,
                   beta,
                   {a, type, lda, stride_a},
                   {b, type, ldb, stride_b},
                   {c, type, ldc, stride_c},
                   ComputeType(call),
                   batch},
                  a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);
}

Status GemmEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
              const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
              const void* beta, void* c, Type c_type, Size ldc, cublasComputeType_t compute,
              Algorithm algorithm) {
  PTXD_BLAS_TRY(CheckAlgorithm(call, algorithm));
  compute = ComputeType(call, compute, a_type);
  return Multiply(call,
                  {op_a,
                   op_b,
                   m,
                   n,
                   k,
                   alpha,
                   beta,
                   {a, a_type, lda},
                   {b, b_type, ldb},
                   {c, c_type, ldc},
                   compute},
                  a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute, algorithm);
}

Status TypedGemmEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                   const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
                   const void* beta, void* c, Type c_type, Size ldc) {
  if (blas::ScaleType(CUBLAS_COMPUTE_32F, c_type) != call.type())
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return GemmEx(call, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
                ldc, CUBLAS_COMPUTE_32F, Algorithm::kDefault);
}

Status GemmBatchedEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                     const void* a, Type a_type, Size lda, const void* b, Type b_type, Size ldb,
                     const void* beta, void* c, Type c_type, Size ldc, Size batch,
                     cublasComputeType_t compute, Algorithm algorithm) {
  PTXD_BLAS_TRY(CheckAlgorithm(call, algorithm));
  return MultiplyBatchEx(
      call, {op_a, op_b, m, n, k, alpha, beta, Pointers(a, a_type, lda), Pointers(b, b_type, ldb),
             Pointers(c, c_type, ldc), ComputeType(call, compute, a_type), batch});
}

Status GemmStridedBatchedEx(Call& call, Op op_a, Op op_b, Size m, Size n, Size k, const void* alpha,
                            const void* a, Type a_type, Size lda, Stride stride_a, const void* b,
                            Type b_type, Size ldb, Stride stride_b, const void* beta, void* c,
                            Type c_type, Size ldc, Stride stride_c, Size batch,
                            cublasComputeType_t compute, Algorithm algorithm) {
  PTXD_BLAS_TRY(CheckAlgorithm(call, algorithm));
  compute = ComputeType(call, compute, a_type);
  return Multiply(call,
                  {op_a,
                   op_b,
                   m,
                   n,
                   k,
                   alpha,
                   beta,
                   {a, a_type, lda, stride_a},
                   {b, b_type, ldb, stride_b},
                   {c, c_type, ldc, stride_c},
                   compute,
                   batch},
                  a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta, c, c_type, ldc,
                  stride_c, batch, compute, algorithm);
}

Status GemmGroupedBatched(Call& call, const Op* op_a, const Op* op_b, const Index* m,
                          const Index* n, const Index* k, const void* alpha, const void* const* a,
                          const Index* lda, const void* const* b, const Index* ldb,
                          const void* beta, void** c, const Index* ldc, Size groups,
                          const Index* group_sizes) {
  const Type type = call.type();
  return GemmGroupedBatchedEx(call, op_a, op_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c,
                              type, ldc, groups, group_sizes, ComputeType(call));
}

Status GemmGroupedBatchedEx(Call& call, const Op* op_a, const Op* op_b, const Index* m,
                            const Index* n, const Index* k, const void* alpha, const void* const* a,
                            Type a_type, const Index* lda, const void* const* b, Type b_type,
                            const Index* ldb, const void* beta, void** c, Type c_type,
                            const Index* ldc, Size groups, const Index* group_sizes,
                            cublasComputeType_t compute) {
  if (call.queue().scalars_on_device) {
    return call.Refuse(
        " with CUBLAS_POINTER_MODE_DEVICE, as in cuBLAS. Keep alpha and beta on the host");
  }
  if (groups == 0) return CUBLAS_STATUS_SUCCESS;
  const bool given =
      op_a && op_b && m && n && k && alpha && lda && ldb && beta && ldc && group_sizes;
  PTXD_BLAS_TRY(call.Check({{"group_count", groups > 0}, {"array", given}}));

  compute = ComputeType(call, compute, a_type);
  const size_t scalar_size = blas::SizeOf(blas::ScaleType(compute, c_type));
  const auto for_each_group = [&](Status (*action)(Call&, const GemmProblem&)) {
    for (Size group = 0, first = 0; group < groups; ++group) {
      const auto at = [&](const Index* array) -> Size {
        if (call.routine().wide) return reinterpret_cast<const int64_t*>(array)[group];
        return reinterpret_cast<const int*>(array)[group];
      };
      const auto scalar = [&](const void* array) {
        return static_cast<const std::byte*>(array) + group * scalar_size;
      };
      const auto matrices = [&](const void* const* array, Type type, const Index* ld) {
        return Pointers(static_cast<const void*>(array == nullptr ? nullptr : array + first), type,
                        at(ld));
      };
      PTXD_BLAS_TRY(action(call, {op_a[group], op_b[group], at(m), at(n), at(k), scalar(alpha),
                                  scalar(beta), matrices(a, a_type, lda), matrices(b, b_type, ldb),
                                  matrices(c, c_type, ldc), compute, at(group_sizes)}));
      first += at(group_sizes);
    }
    return CUBLAS_STATUS_SUCCESS;
  };
  // An invalid group leaves those before it undone too.
  PTXD_BLAS_TRY(for_each_group([](Call& c, const GemmProblem& p) { return CheckShape(c, p); }));
  return for_each_group(MultiplyBatchEx);
}

}  // namespace ptxd::cublas
