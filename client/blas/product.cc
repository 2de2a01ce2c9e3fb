// Gemm, and the other operations that are a product with particular views.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <optional>
#include <utility>

#include "client/blas/blas.h"
#include "client/blas/launch.h"
#include "client/blas/operands.h"

extern "C" const char ptxd_product_fatbin[];

namespace ptxd::blas {
namespace {

constinit Module module(ptxd_product_fatbin);

struct Family {
  cudaDataType factors;
  // What sums are scaled in.
  cudaDataType scale;
  // For an integer D, which takes the exact sum.
  bool integer;
  bool uses_mma;
  Kernel gemm;
  // Tiles of 128 by 128, in place of 64 by 64.
  std::optional<Kernel> large;
  std::optional<Kernel> gemv;
};

#define NAMED(name) std::optional<Kernel>(std::in_place, module, "ptxd_" #name)
constinit std::array<Family, 10> families = {{
    {CUDA_R_32F,
     CUDA_R_32F,
     false,
     false,
     {module, "ptxd_gemm_s"},
     NAMED(gemm_s_large),
     NAMED(gemv_s)},
    {CUDA_R_16F,
     CUDA_R_32F,
     false,
     true,
     {module, "ptxd_gemm_f16"},
     NAMED(gemm_f16_large),
     NAMED(gemv_f16)},
    {CUDA_R_16BF,
     CUDA_R_32F,
     false,
     true,
     {module, "ptxd_gemm_bf16"},
     NAMED(gemm_bf16_large),
     NAMED(gemv_bf16)},
    {CUDA_R_64F, CUDA_R_64F, false, false, {module, "ptxd_gemm_d"}, {}, NAMED(gemv_d)},
    {CUDA_C_32F, CUDA_C_32F, false, false, {module, "ptxd_gemm_c"}, {}, NAMED(gemv_c)},
    {CUDA_C_64F, CUDA_C_64F, false, false, {module, "ptxd_gemm_z"}, {}, NAMED(gemv_z)},
    {CUDA_R_8I, CUDA_R_32I, true, true, {module, "ptxd_gemm_i8"}, NAMED(gemm_i8_large), {}},
    {CUDA_R_8I, CUDA_R_32F, true, true, {module, "ptxd_gemm_i8_scaled"}, {}, {}},
    {CUDA_R_8I, CUDA_R_32F, false, false, {module, "ptxd_gemm_i8_s"}, {}, {}},
    {CUDA_C_8I, CUDA_C_32F, false, false, {module, "ptxd_gemm_i8_c"}, {}, {}},
}};
#undef NAMED

// Fewer large tiles than this would leave much of a GPU idle.
constexpr int64_t kFewestLargeTiles = 96;

// D^T = B A^T.
void Transpose(ProductArguments& p) {
  std::swap(p.m, p.n);
  std::swap(p.a, p.b);
  for (View* view : {&p.c, &p.d, &p.bias, &p.aux}) *view = Transposed(*view);
  for (Factor* factor : {&p.alpha, &p.beta}) std::swap(factor->row_step, factor->column_step);
  if (p.fill != CUBLAS_FILL_MODE_FULL) {
    p.fill = p.fill == CUBLAS_FILL_MODE_LOWER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  }
}

cublasStatus_t MultiplyByVector(CUstream stream, Kernel& kernel, ProductArguments& p,
                                int64_t batch) {
  p.along_k = std::abs(p.a.column_step) <= std::abs(p.a.row_step) || p.m == 1;
  // Enough neighbours for a cache line, whichever way they lie, and more where rows are few. Each
  // thread has about four elements or more.
  const int most = !p.along_k ? 4 : p.m * batch >= 1024 ? 6 : 8;
  p.split = std::min<int>(most, std::bit_width(static_cast<uint64_t>(p.k / 8)));
  return kernel.Launch(stream, {BlocksFor(p.m, kThreads >> p.split), 1, batch}, kThreads, &p);
}

bool IsInteger(cudaDataType type) { return type == CUDA_R_8I || type == CUDA_R_32I; }

Factor ByRow(const void* data, cudaDataType type) {
  return {.data = static_cast<const char*>(data),
          .row_step = static_cast<int32_t>(SizeOf(type)),
          .type = type};
}

}  // namespace

cublasStatus_t Multiply(CUstream stream, ProductArguments p, cudaDataType scale, int64_t batch) {
  if (scale == CUDA_R_16F) scale = CUDA_R_32F;
  Family* family = std::ranges::find_if(families, [&](const Family& f) {
    return f.factors == p.a.type && f.scale == scale && f.integer == IsInteger(p.d.type);
  });
  if (family == families.end()) return CUBLAS_STATUS_NOT_SUPPORTED;
  if (p.k == 0) p.alpha = Constant(0);
  if (family->gemv && (p.m == 1 || p.n == 1)) {
    if (p.n != 1) Transpose(p);
    return MultiplyByVector(stream, *family->gemv, p, batch);
  }
  // Neighbouring threads write neighbouring rows.
  if (std::abs(p.d.row_step) > std::abs(p.d.column_step)) Transpose(p);
  const bool large = family->large && std::min(p.m, p.n) >= 128 &&
                     BlocksFor(p.m, 128) * BlocksFor(p.n, 128) * batch >= kFewestLargeTiles;
  const int tile = large ? 128 : 64;
  return (large ? *family->large : family->gemm)
      .Launch(stream, {BlocksFor(p.m, tile), BlocksFor(p.n, tile), batch},
              family->uses_mma ? 2 * tile : kThreads, &p);
}

cudaDataType ScaleType(cublasComputeType_t compute, cudaDataType c) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return CUDA_R_16F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return c == CUDA_R_8I ? CUDA_R_32F : CUDA_R_32I;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
      return IsComplex(c) ? CUDA_C_64F : CUDA_R_64F;
    default:
      return IsComplex(c) ? CUDA_C_32F : CUDA_R_32F;
  }
}

bool HasGemm(cublasComputeType_t compute, cudaDataType a, cudaDataType b, cudaDataType c) {
  if (a != b) return false;
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      return a == CUDA_R_16F && c == a;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      return a == CUDA_R_8I && IsInteger(c);
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    // These allow less precision, and get the full one.
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
      if (c == CUDA_R_32F) return a == c || a == CUDA_R_8I || IsShortFloat(a);
      return c == CUDA_C_32F ? a == c || a == CUDA_C_8I : a == c && IsShortFloat(a);
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT:
      return a == c && RealPart(a) == CUDA_R_64F;
  }
  return false;
}

bool HasEpilogue(const Epilogue& e, cublasComputeType_t compute, cudaDataType c) {
  const cudaDataType scale = ScaleType(compute, c);
  const bool is_float = scale == CUDA_R_32F || scale == CUDA_R_16F;
  const auto fits = [&](const void* data, cudaDataType type) {
    return data == nullptr || type == c || (is_float && (type == CUDA_R_32F || IsShortFloat(type)));
  };
  const bool needs_real = e.activation != Activation::kNone || e.aux.data != nullptr;
  return (e.d.data == nullptr || e.d.type == c) && fits(e.bias.data, e.bias.type) &&
         fits(e.aux.data, e.aux.type) && (!needs_real || is_float || scale == CUDA_R_64F);
}

cublasStatus_t Gemm(const Queue& queue, const GemmProblem& g, const Epilogue& e) {
  const cudaDataType scale = ScaleType(g.compute, g.c.type);
  if (!HasGemm(g.compute, g.a.type, g.b.type, g.c.type) || !HasEpilogue(e, g.compute, g.c.type)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (g.m == 0 || g.n == 0 || g.batch == 0) return CUBLAS_STATUS_SUCCESS;
  const auto order = [](bool by_rows) { return by_rows ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const View c = ViewOf(g.c, order(e.c_by_rows));
  const cudaDataType alpha_type = g.real_alpha ? RealPart(scale) : scale;
  const cudaDataType beta_type = g.real_beta ? RealPart(scale) : scale;
  ProductArguments p{
      .m = g.m,
      .n = g.n,
      .k = g.k,
      .a = ViewOf(g.a, g.op_a),
      .b = Transposed(ViewOf(g.b, g.op_b)),
      .c = c,
      .d = e.d.data != nullptr ? ViewOf(e.d, order(e.d_by_rows)) : c,
      .bias = ViewOf(e.bias, g.m),
      .aux = ViewOf(e.aux, order(e.d_by_rows)),
      .alpha = e.alpha_by_row ? ByRow(g.alpha, scale)
                              : FactorOf(g.alpha, alpha_type, queue.scalars_on_device),
      .beta = e.beta_by_row
                  ? ByRow(g.beta, scale)
                  : FactorOf(g.beta, beta_type, queue.scalars_on_device && !e.beta_on_host),
      .fill = g.fill,
      .activation = e.activation,
      .real_diagonal = g.real_diagonal};
  if (e.a_by_rows) p.a = Transposed(p.a);
  if (e.b_by_rows) p.b = Transposed(p.b);
  return Multiply(queue.stream, p, scale, g.batch);
}

cublasStatus_t Gemv(const Queue& queue, const GemvProblem& g) {
  const cudaDataType scale = Computed(g.a.type);
  if (!(IsStandard(g.a.type) || IsShortFloat(g.a.type)) || g.x.type != g.a.type ||
      (g.y.type != g.a.type && g.y.type != scale)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (g.m == 0 || g.n == 0 || g.batch == 0) return CUBLAS_STATUS_SUCCESS;
  const auto [rows, columns] = g.op == CUBLAS_OP_N ? std::pair(g.m, g.n) : std::pair(g.n, g.m);
  const View y = ViewOf(g.y, rows);
  return Multiply(queue.stream,
                  {.m = rows,
                   .n = 1,
                   .k = columns,
                   .a = ViewOf(g.a, g.op),
                   .b = Transposed(ViewOf(g.x, columns)),
                   .c = y,
                   .d = y,
                   .alpha = FactorOf(g.alpha, scale, queue.scalars_on_device),
                   .beta = FactorOf(g.beta, scale, queue.scalars_on_device)},
                  scale, g.batch);
}

cublasStatus_t Ger(const Queue& queue, int64_t m, int64_t n, const void* alpha, const Vector& x,
                   const Vector& y, bool conjugate_y, const Matrix& a) {
  if (!IsStandard(a.type) || x.type != a.type || y.type != a.type) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (m == 0 || n == 0) return CUBLAS_STATUS_SUCCESS;
  ProductArguments p{.m = m,
                     .n = n,
                     .k = 1,
                     .a = ViewOf(x, m),
                     .b = ViewOf(y, n),
                     .c = ViewOf(a),
                     .d = ViewOf(a),
                     .alpha = FactorOf(alpha, a.type, queue.scalars_on_device),
                     .beta = Constant(1)};
  p.a.column_step = p.b.column_step = SizeOf(a.type);
  p.b.conjugate = conjugate_y;
  return Multiply(queue.stream, p, a.type, 1);
}

}  // namespace ptxd::blas
