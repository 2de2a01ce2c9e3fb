#include "client/cublaslt/forward.h"

#include <pthread.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "client/blas/launch.h"
#include "client/blas/operands.h"
#include "client/cublaslt/descriptors.h"
#include "client/cublaslt/hipblaslt.h"
#include "client/shim/api/cuda_functions.h"
#include "client/shim/api/ptxd_shim.h"
#include "client/shim/hip.h"

namespace ptxd::cublaslt {
namespace {

// All that hipBLASLt's descriptors and its choice of an algorithm depend on.
struct Key {
  struct Matrix {
    int32_t rows, columns, ld, stride;
    cudaDataType type;
    bool operator==(const Matrix&) const = default;
  };

  bool operator==(const Key&) const = default;

  void* stream;
  uint64_t workspace;
  Matrix matrices[4];
  int32_t device;
  int32_t batch;
  HipOperation op_a, op_b;
  HipCompute compute;
  cudaDataType scale;
  uint32_t epilogue;
  cudaDataType bias_type;
};

struct HashKey {
  size_t operator()(const Key& key) const {
    static_assert(std::has_unique_object_representations_v<Key>);
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
  }
};

bool Ok(HipStatus status) { return status == HipStatus::kSuccess; }

template <typename Attribute>
bool Set(HipStatus (*set)(void*, Attribute, const void*, size_t), void* descriptor,
         Attribute attribute, const auto& value) {
  return Ok(set(descriptor, attribute, static_cast<const void*>(&value), sizeof value));
}

// A product writes to its descriptor, so a plan belongs to one thread.
class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  ~Plan() {
    if (desc_ != nullptr) hipblaslt.MatmulDescDestroy(desc_);
    for (void* layout : layouts_) {
      if (layout != nullptr) hipblaslt.MatrixLayoutDestroy(layout);
    }
  }

  void Prepare(const Key& key, const HipHandle& found, const void* bias) {
    if (Describe(key, bias) && Search(found.handle, found.is_shared ? 0 : key.workspace)) {
      handle_ = found.handle;
    }
  }

  std::optional<cublasStatus_t> Run(const blas::GemmProblem& p, const blas::Epilogue& e,
                                    void* workspace, void* stream) {
    if (handle_ == nullptr || !SetBias(e.bias.data)) return std::nullopt;
    const HipStatus status = hipblaslt.Matmul(
        handle_, desc_, p.alpha, p.a.data, layouts_[0], p.b.data, layouts_[1], p.beta, p.c.data,
        layouts_[2], e.d.data, layouts_[3], &best_.algorithm, workspace, workspace_size_, stream);
    return Ok(status)                          ? CUBLAS_STATUS_SUCCESS
           : status == HipStatus::kAllocFailed ? CUBLAS_STATUS_ALLOC_FAILED
                                               : CUBLAS_STATUS_EXECUTION_FAILED;
  }

 private:
  bool SetBias(const void* bias) {
    return bias == nullptr ||
           Set(hipblaslt.MatmulDescSetAttribute, desc_, HipDescAttribute::kBias, bias);
  }

  bool Describe(const Key& key, const void* bias) {
    for (int i = 0; const auto& [rows, columns, ld, stride, type] : key.matrices) {
      void*& layout = layouts_[i++];
      const auto set = hipblaslt.MatrixLayoutSetAttribute;
      if (!Ok(hipblaslt.MatrixLayoutCreate(&layout, type, rows, columns, ld)) ||
          !Set(set, layout, HipLayoutAttribute::kBatch, key.batch) ||
          !Set(set, layout, HipLayoutAttribute::kStride, int64_t{stride})) {
        return false;
      }
    }
    const auto set = hipblaslt.MatmulDescSetAttribute;
    return Ok(hipblaslt.MatmulDescCreate(&desc_, key.compute, key.scale)) &&
           Set(set, desc_, HipDescAttribute::kOpA, key.op_a) &&
           Set(set, desc_, HipDescAttribute::kOpB, key.op_b) &&
           Set(set, desc_, HipDescAttribute::kEpilogue, key.epilogue) && SetBias(bias) &&
           (bias == nullptr || Set(set, desc_, HipDescAttribute::kBiasType, key.bias_type));
  }

  bool Search(void* handle, uint64_t workspace_size) {
    void* preference = nullptr;
    if (!Ok(hipblaslt.MatmulPreferenceCreate(&preference))) return false;
    int count = 0;
    const bool searched =
        Set(hipblaslt.MatmulPreferenceSetAttribute, preference, HipPreferenceAttribute::kWorkspace,
            workspace_size) &&
        Ok(hipblaslt.MatmulAlgoGetHeuristic(handle, desc_, layouts_[0], layouts_[1], layouts_[2],
                                            layouts_[3], preference, 1, &best_, &count));
    hipblaslt.MatmulPreferenceDestroy(preference);
    workspace_size_ = workspace_size;
    return searched && count > 0 && Ok(best_.state) && best_.workspace <= workspace_size;
  }

  // Null if hipBLASLt cannot do it.
  void* handle_ = nullptr;
  void* desc_ = nullptr;
  void* layouts_[4] = {};
  HipHeuristicResult best_ = {};
  size_t workspace_size_ = 0;
};

using Plans = std::unordered_map<Key, Plan, HashKey>;

// The main thread's are never destroyed, since a global destructor may still multiply.
Plans& ThreadPlans() {
  static const pthread_key_t key = [] {
    pthread_key_t created;
    pthread_key_create(&created, [](void* plans) { delete static_cast<Plans*>(plans); });
    return created;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new Plans);
  return *static_cast<Plans*>(pthread_getspecific(key));
}

// hipBLASLt's products take no notice of a layout's order.
bool PutByColumns(blas::GemmProblem& p, blas::Epilogue& e) {
  if (e.c_by_rows != e.d_by_rows || (e.d_by_rows && e.bias.data != nullptr)) return false;
  const auto op = [&](cublasOperation_t given, bool by_rows) {
    return (given != CUBLAS_OP_N) != (by_rows != e.d_by_rows) ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  p.op_a = op(p.op_a, e.a_by_rows);
  p.op_b = op(p.op_b, e.b_by_rows);
  if (e.d_by_rows) {
    std::swap(p.m, p.n);
    std::swap(p.a, p.b);
    std::swap(p.op_a, p.op_b);
  }
  return true;
}

// What ROCm 6.0's has a way to say. Its kernels count in 32 bits.
bool IsPlain(const blas::GemmProblem& p, const blas::Epilogue& e) {
  const bool has_epilogue = e.bias.data != nullptr || e.activation != blas::Activation::kNone;
  if (blas::IsComplex(p.c.type) || p.c.type == CUDA_R_8I || p.fill != CUBLAS_FILL_MODE_FULL ||
      e.aux.data != nullptr || e.bias.stride != 0 || p.k == 0 || p.c.ld == 0 ||
      (has_epilogue && (p.c.type == CUDA_R_64F || p.c.type == CUDA_R_32I))) {
    return false;
  }
  uint64_t sizes = p.m | p.n | p.k;
  for (const blas::Matrix* matrix : {&p.a, &p.b, &p.c, &e.d}) {
    if (matrix->indirect) return false;
    sizes |= matrix->ld | matrix->stride;
  }
  return sizes <= INT32_MAX;
}

Key KeyOf(const blas::GemmProblem& p, const blas::Epilogue& e) {
  const auto matrix = [](const blas::Matrix& x, cublasOperation_t op, int32_t rows,
                         int32_t columns) {
    if (op != CUBLAS_OP_N) std::swap(rows, columns);
    return Key::Matrix{rows, columns, static_cast<int32_t>(x.ld), static_cast<int32_t>(x.stride),
                       x.type};
  };
  const auto op = [](cublasOperation_t given) {
    return given == CUBLAS_OP_N ? HipOperation::kPlain : HipOperation::kTransposed;
  };
  const bool is_wide = p.c.type == CUDA_R_64F || p.c.type == CUDA_R_32I;
  const bool is_tf32 = p.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && p.a.type == CUDA_R_32F;
  const uint32_t epilogue = (e.bias.data != nullptr ? kBias : 0) |
                            (e.activation == blas::Activation::kRelu ? kRelu : 0) |
                            (e.activation == blas::Activation::kGelu ? kGelu : 0);
  return {.matrices = {matrix(p.a, p.op_a, p.m, p.k), matrix(p.b, p.op_b, p.k, p.n),
                       matrix(p.c, CUBLAS_OP_N, p.m, p.n), matrix(e.d, CUBLAS_OP_N, p.m, p.n)},
          .batch = static_cast<int32_t>(p.batch),
          .op_a = op(p.op_a),
          .op_b = op(p.op_b),
          // It refuses the 16-bit and the pedantic compute types.
          .compute = p.c.type == CUDA_R_64F ? HipCompute::kF64
                     : is_wide              ? HipCompute::kI32
                     : is_tf32              ? HipCompute::kTf32
                                            : HipCompute::kF32,
          .scale = is_wide ? p.c.type : CUDA_R_32F,
          .epilogue = epilogue != 0 ? epilogue : kPlain,
          .bias_type = e.bias.type};
}

}  // namespace

std::atomic<size_t> plan_capacity = 1024;

std::optional<cublasStatus_t> Forward(CUstream stream, blas::GemmProblem p, blas::Epilogue e,
                                      void* workspace, size_t workspace_size) {
  if (!IsPlain(p, e) || !PutByColumns(p, e)) return std::nullopt;
  const cudaDataType scale = blas::ScaleType(p.compute, p.c.type);
  const double alpha = blas::FactorOf(p.alpha, scale, false).value.re;
  const double beta = blas::FactorOf(p.beta, scale, false).value.re;
  if (alpha == 0) return std::nullopt;
  // It wants a C even where it does not read one.
  if (beta == 0) p.c = e.d;
  const float widened[] = {static_cast<float>(alpha), static_cast<float>(beta)};
  if (scale == CUDA_R_16F) {
    p.alpha = &widened[0];
    p.beta = &widened[1];
  }

  Key key = KeyOf(p, e);
  key.workspace = workspace_size;
  PTXD_BLAS_TRY(blas::ToStatus(ptxdShimEnterStream(stream, &key.stream, &key.device)));
  Plans& plans = ThreadPlans();
  if (const auto known = plans.find(key); known != plans.end()) [[likely]] {
    return known->second.Run(p, e, workspace, key.stream);
  }

  // A graph may be launched in any stream, beside others that were captured in this one.
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  PTXD_BLAS_TRY(blas::ToStatus(cuStreamIsCapturing(stream, &capture)));
  const bool captured = capture != CU_STREAM_CAPTURE_STATUS_NONE;
  HipHandle found;
  PTXD_BLAS_TRY(
      FindHipHandle(key.device, captured ? shim::HipStreamPerThread() : key.stream, &found));
  // Making a handle pauses a capture, which may go on in another of HIP's streams.
  PTXD_BLAS_TRY(blas::ToStatus(ptxdShimEnterStream(stream, &key.stream, &key.device)));
  plans.erase(key);
  if (plans.size() >= plan_capacity) plans.clear();
  Plan passing;
  Plan& plan = found.is_final ? plans[key] : passing;
  if (found.handle == nullptr) return std::nullopt;
  // The search and the first launch load code.
  const shim::RelaxedCapture relaxed;
  plan.Prepare(key, found, e.bias.data);
  return plan.Run(p, e, workspace, key.stream);
}

}  // namespace ptxd::cublaslt
