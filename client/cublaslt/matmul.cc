#include "client/cublaslt/matmul.h"

#include <cstdio>
#include <optional>
#include <utility>

#include "client/blas/blas.h"
#include "client/blas/launch.h"
#include "client/blas/operands.h"
#include "client/blas/rocm.h"
#include "client/cublaslt/forward.h"

namespace ptxd::cublaslt {
namespace {

bool IsOperation(cublasOperation_t op) { return op >= CUBLAS_OP_N && op <= CUBLAS_OP_C; }

// Checks that op(layout) has that size, and gives all of the matrix but its data. A batch of one
// serves every member, and so does a single line with an `ld` of zero, where that is allowed.
cublasStatus_t Describe(const Layout& layout, cublasOperation_t op, uint64_t rows, uint64_t columns,
                        int64_t batch, blas::Matrix* matrix, bool may_repeat_line = false) {
  if (layout.order > Order::kRows) return Refuse("a tiled CUBLASLT_MATRIX_LAYOUT_ORDER");
  if (layout.plane_offset != 0) return Refuse("CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET");
  PTXD_LT_REQUIRE(IsOperation(op) && layout.order >= Order::kColumns && layout.batch_mode <= 1);
  if (op != CUBLAS_OP_N) std::swap(rows, columns);
  PTXD_LT_REQUIRE(layout.rows == rows && layout.columns == columns &&
                  (rows | columns) <= INT64_MAX);
  const int64_t line = layout.order == Order::kRows ? columns : rows;
  PTXD_LT_REQUIRE(layout.ld >= line || (layout.ld == 0 && may_repeat_line));
  PTXD_LT_REQUIRE(batch >= 0 &&
                  (layout.batch == batch || (layout.batch == 1 && layout.batch_mode == 0)));
  *matrix = {nullptr, layout.type, layout.ld, layout.batch > 1 ? layout.stride : 0,
             layout.batch_mode == 1};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t CheckTypes(cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                          cudaDataType b, cudaDataType c, cudaDataType d) {
  if (c == d && blas::HasGemm(compute, a, b, d) && scale == blas::ScaleType(compute, d)) {
    return CUBLAS_STATUS_SUCCESS;
  }
  char what[192];
  std::snprintf(what, sizeof what,
                "cublasLtMatmul with the cudaDataTypes A %d, B %d, C %d, D %d and scale %d, and "
                "the compute type %d,",
                a, b, c, d, scale, compute);
  return Refuse(what);
}

cublasStatus_t CheckEpilogue(uint32_t epilogue) {
  switch (epilogue) {
    case kPlain:
    case kBias:
    case kRelu:
    case kRelu | kBias:
    case kGelu:
    case kGelu | kBias:
    case kGelu | kAux:
    case kGelu | kAux | kBias:
      return CUBLAS_STATUS_SUCCESS;
    case kRelu | kAux:
      return Refuse("CUBLASLT_EPILOGUE_RELU_AUX");
    case kRelu | kAux | kBias:
      return Refuse("CUBLASLT_EPILOGUE_RELU_AUX_BIAS");
    case 136:
      return Refuse("CUBLASLT_EPILOGUE_DRELU");
    case 152:
      return Refuse("CUBLASLT_EPILOGUE_DRELU_BGRAD");
    case 192:
      return Refuse("CUBLASLT_EPILOGUE_DGELU");
    case 208:
      return Refuse("CUBLASLT_EPILOGUE_DGELU_BGRAD");
    case 256:
      return Refuse("CUBLASLT_EPILOGUE_BGRADA");
    case 512:
      return Refuse("CUBLASLT_EPILOGUE_BGRADB");
    default:
      return CUBLAS_STATUS_INVALID_VALUE;
  }
}

cublasStatus_t DescribeEpilogue(const MatmulDesc& desc, const blas::GemmProblem& p,
                                blas::Epilogue* e) {
  PTXD_BLAS_TRY(CheckEpilogue(desc.epilogue));
  if ((desc.epilogue & kRelu) != 0) e->activation = blas::Activation::kRelu;
  if ((desc.epilogue & kGelu) != 0) e->activation = blas::Activation::kGelu;
  const auto type = [&](cudaDataType set) {
    return set != kDefaultType ? set : p.c.type == CUDA_R_8I ? CUDA_R_32F : p.c.type;
  };
  // A search may come before the pointers are set.
  blas::Epilogue probe = *e;
  if ((desc.epilogue & kBias) != 0) {
    probe.bias = e->bias = {desc.bias, type(desc.bias_type), 1, p.batch > 1 ? desc.bias_stride : 0};
    probe.bias.data = &probe;
  }
  if ((desc.epilogue & kAux) != 0) {
    probe.aux = e->aux = {desc.aux, type(desc.aux_type), desc.aux_ld, desc.aux_stride};
    probe.aux.data = &probe;
  }
  if (blas::HasEpilogue(probe, desc.compute, p.c.type)) return CUBLAS_STATUS_SUCCESS;
  return Refuse("CUBLASLT_MATMUL_DESC_EPILOGUE with these types of D, the bias or the aux matrix");
}

// All that does not depend on the data.
cublasStatus_t DescribeMatmul(void* handle, const MatmulDesc* desc, const Layout* a,
                              const Layout* b, const Layout* c, const Layout* d,
                              blas::GemmProblem* p, blas::Epilogue* e) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  PTXD_LT_REQUIRE(desc != nullptr && a != nullptr && b != nullptr && d != nullptr);
  if (c == nullptr) c = d;
  if (desc->refused != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  PTXD_LT_REQUIRE(desc->fill >= CUBLAS_FILL_MODE_LOWER && desc->fill <= CUBLAS_FILL_MODE_FULL);
  const PointerMode mode = desc->pointer_mode;
  PTXD_LT_REQUIRE(mode >= PointerMode::kHost && mode <= PointerMode::kAlphaVectorBetaHost);
  *p = {.op_a = desc->op_a,
        .op_b = desc->op_b,
        .m = static_cast<int64_t>(d->rows),
        .n = static_cast<int64_t>(d->columns),
        .k = static_cast<int64_t>(desc->op_a == CUBLAS_OP_N ? a->columns : a->rows),
        .compute = desc->compute,
        .batch = d->batch,
        .fill = desc->fill};
  *e = {.alpha_by_row = mode >= PointerMode::kDeviceVectors,
        .beta_by_row = mode == PointerMode::kDeviceVectors,
        .a_by_rows = a->order == Order::kRows,
        .b_by_rows = b->order == Order::kRows,
        .c_by_rows = c->order == Order::kRows,
        .d_by_rows = d->order == Order::kRows};
  PTXD_BLAS_TRY(Describe(*a, p->op_a, p->m, p->k, p->batch, &p->a));
  PTXD_BLAS_TRY(Describe(*b, p->op_b, p->k, p->n, p->batch, &p->b));
  PTXD_BLAS_TRY(Describe(*c, CUBLAS_OP_N, p->m, p->n, p->batch, &p->c, /*may_repeat_line=*/true));
  PTXD_BLAS_TRY(Describe(*d, CUBLAS_OP_N, p->m, p->n, p->batch, &e->d));
  PTXD_BLAS_TRY(CheckTypes(desc->compute, desc->scale, a->type, b->type, c->type, d->type));
  return DescribeEpilogue(*desc, *p, e);
}

// Whether what a scalar multiplies must be there. That is not known for one on the device.
bool IsNeeded(const void* scalar, cudaDataType type, bool on_device) {
  return on_device || blas::FactorOf(scalar, type, false).value != blas::Complex<double>{};
}

}  // namespace

cublasStatus_t Matmul(void* handle, const MatmulDesc* desc, const void* alpha, const void* a,
                      const Layout* a_layout, const void* b, const Layout* b_layout,
                      const void* beta, const void* c, const Layout* c_layout, void* d,
                      const Layout* d_layout, const Algorithm* /*algorithm*/, void* workspace,
                      size_t workspace_size, CUstream stream) {
  static constexpr double kZero[2] = {};
  blas::GemmProblem p;
  blas::Epilogue e;
  PTXD_BLAS_TRY(DescribeMatmul(handle, desc, a_layout, b_layout, c_layout, d_layout, &p, &e));
  const PointerMode mode = desc->pointer_mode;
  if (mode == PointerMode::kAlphaVectorBetaZero) beta = kZero;
  if (p.m == 0 || p.n == 0 || p.batch == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_LT_REQUIRE(alpha != nullptr && beta != nullptr && d != nullptr);
  const bool beta_on_device = mode == PointerMode::kDevice || e.beta_by_row;
  PTXD_LT_REQUIRE((a != nullptr && b != nullptr) || p.k == 0 ||
                  !IsNeeded(alpha, desc->scale, mode != PointerMode::kHost));
  PTXD_LT_REQUIRE(c != nullptr || !IsNeeded(beta, desc->scale, beta_on_device));
  PTXD_LT_REQUIRE((desc->epilogue & kBias) == 0 || e.bias.data != nullptr);
  PTXD_LT_REQUIRE((desc->epilogue & kAux) == 0 ||
                  (e.aux.data != nullptr && e.aux.ld >= (e.d_by_rows ? p.n : p.m)));
  p.alpha = alpha;
  p.beta = beta;
  p.a.data = a;
  p.b.data = b;
  p.c.data = c;
  e.d.data = d;

  PTXD_BLAS_TRY(blas::EnterContext());
  if (mode == PointerMode::kHost) {
    const std::optional<cublasStatus_t> status =
        Forward(stream, p, e, workspace, workspace != nullptr ? workspace_size : 0);
    if (status) return *status;
  }
  return blas::Gemm({stream, mode == PointerMode::kDevice}, p, e);
}

cublasStatus_t CheckAlgorithm(void* handle, const MatmulDesc* desc, const Layout* a,
                              const Layout* b, const Layout* c, const Layout* d,
                              const Algorithm* algorithm, HeuristicResult* result) {
  blas::GemmProblem p;
  blas::Epilogue e;
  PTXD_LT_REQUIRE(algorithm != nullptr && result != nullptr);
  *result = {.algorithm = result->algorithm,
             .state = DescribeMatmul(handle, desc, a, b, c, d, &p, &e)};
  return result->state;
}

cublasStatus_t GetHeuristic(void* handle, const MatmulDesc* desc, const Layout* a, const Layout* b,
                            const Layout* c, const Layout* d, const Preference* preference,
                            int room, HeuristicResult* results, int* count) {
  PTXD_LT_REQUIRE(preference != nullptr && room > 0 && results != nullptr && count != nullptr);
  for (int i = 0; i < room; ++i) results[i] = {.state = CUBLAS_STATUS_NOT_SUPPORTED};
  const cublasStatus_t status =
      CheckAlgorithm(handle, desc, a, b, c, d, &results->algorithm, results);
  *count = status == CUBLAS_STATUS_SUCCESS;
  return status;
}

cublasStatus_t GetAlgorithmIds(void* handle, cublasComputeType_t compute, cudaDataType scale,
                               cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d,
                               int room, int* ids, int* count) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  PTXD_LT_REQUIRE(room > 0 && ids != nullptr && count != nullptr);
  ids[0] = 0;
  *count = CheckTypes(compute, scale, a, b, c, d) == CUBLAS_STATUS_SUCCESS;
  return CUBLAS_STATUS_SUCCESS;
}

// Programs name the algorithms that were fastest on NVIDIA's GPUs, so any number stands for ours.
cublasStatus_t InitAlgorithm(void* handle, cublasComputeType_t compute, cudaDataType scale,
                             cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d, int id,
                             Algorithm* algorithm) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  PTXD_LT_REQUIRE(algorithm != nullptr && id >= 0);
  *algorithm = {.id = id};
  return CheckTypes(compute, scale, a, b, c, d);
}

cublasStatus_t Transform(void* handle, const TransformDesc* desc, const void* alpha, const void* a,
                         const Layout* a_layout, const void* beta, const void* b,
                         const Layout* b_layout, void* c, const Layout* c_layout, CUstream stream) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  PTXD_LT_REQUIRE(desc != nullptr && c_layout != nullptr && alpha != nullptr);
  const bool on_device = desc->pointer_mode == PointerMode::kDevice;
  if (!on_device && desc->pointer_mode != PointerMode::kHost) {
    return Refuse("cublasLtMatrixTransform with a vector for alpha");
  }
  const char* const kTypes = "cublasLtMatrixTransform with these types";
  if (blas::SizeOf(desc->scale) == 0) return Refuse(kTypes);
  const uint64_t rows = c_layout->rows, columns = c_layout->columns;
  blas::GeamProblem p{.scale = desc->scale, .batch = c_layout->batch};
  PTXD_BLAS_TRY(Describe(*c_layout, CUBLAS_OP_N, rows, columns, p.batch, &p.c));
  if (rows == 0 || columns == 0) return CUBLAS_STATUS_SUCCESS;
  PTXD_LT_REQUIRE(c != nullptr);
  p.c.data = c;
  p.m = c_layout->order == Order::kRows ? columns : rows;
  p.n = c_layout->order == Order::kRows ? rows : columns;

  const auto add = [&](const void* scalar, const void* data, const Layout* layout,
                       cublasOperation_t op, blas::Matrix* matrix, cublasOperation_t* stored_op) {
    if (data == nullptr || scalar == nullptr) {
      PTXD_LT_REQUIRE(scalar == nullptr ? data == nullptr
                                        : on_device || !IsNeeded(scalar, desc->scale, false));
      return CUBLAS_STATUS_SUCCESS;
    }
    PTXD_LT_REQUIRE(layout != nullptr);
    PTXD_BLAS_TRY(Describe(*layout, op, rows, columns, p.batch, matrix));
    matrix->data = data;
    *stored_op = op;
    if (layout->order == c_layout->order) return CUBLAS_STATUS_SUCCESS;
    *stored_op = op == CUBLAS_OP_N ? CUBLAS_OP_T : CUBLAS_OP_N;
    return op == CUBLAS_OP_C && blas::IsComplex(layout->type)
               ? Refuse("cublasLtMatrixTransform with CUBLAS_OP_C between two orders")
               : CUBLAS_STATUS_SUCCESS;
  };
  PTXD_BLAS_TRY(add(p.alpha = alpha, a, a_layout, desc->op_a, &p.a, &p.op_a));
  PTXD_BLAS_TRY(add(p.beta = beta, b, b_layout, desc->op_b, &p.b, &p.op_b));
  PTXD_BLAS_TRY(blas::EnterContext());
  const cublasStatus_t status = blas::Geam({stream, on_device}, p);
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? Refuse(kTypes) : status;
}

}  // namespace ptxd::cublaslt
