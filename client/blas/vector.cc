// Level 1.
#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "client/blas/blas.h"
#include "client/blas/kernels/rotation.h"
#include "client/blas/launch.h"
#include "client/blas/operands.h"
#include "client/shim/api/cuda_functions.h"

extern "C" const char ptxd_vector_fatbin[];

namespace ptxd::blas {
namespace {

constinit Module module(ptxd_vector_fatbin);
constinit Kernel move(module, "ptxd_move");
constinit Kernels update = PTXD_FIND_KERNELS(module, update);
constinit Kernels reduce = PTXD_FIND_KERNELS(module, reduce);
constinit Kernels rotation = PTXD_FIND_KERNELS(module, rotation);

// Whether the kernel for vectors of `type` can read or write each of `others`.
bool Serves(cudaDataType type, std::initializer_list<cudaDataType> others) {
  const auto is_float = [](cudaDataType t) { return IsStandard(t) || IsShortFloat(t); };
  return is_float(type) && std::ranges::all_of(others, [&](cudaDataType other) {
           return is_float(other) && (Computed(other) == Computed(type) || other == RealPart(type));
         });
}

cublasStatus_t Apply(const Queue& queue, Update what, int64_t n, const Vector& x, const Vector& y,
                     std::initializer_list<Scalar> scalars) {
  const bool moves = what == Update::kCopy || what == Update::kSwap;
  if (x.type != y.type || SizeOf(x.type) == 0 ||
      std::ranges::any_of(scalars, [&](Scalar s) { return !Serves(x.type, {s.type}); })) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (n <= 0) return CUBLAS_STATUS_SUCCESS;
  // Writes to one element must come in order.
  const bool serial = y.inc == 0 || (x.inc == 0 && what != Update::kAxpy && what != Update::kCopy);
  const int64_t blocks = serial ? 1 : std::min<int64_t>(BlocksFor(n, kThreads), 8192);
  const int threads = serial ? 1 : kThreads;
  UpdateArguments p{.n = n,
                    .threads = blocks * threads,
                    .x = ViewOf(x, n),
                    .y = ViewOf(y, n),
                    .update = what,
                    .element_size = static_cast<uint8_t>(SizeOf(x.type))};
  std::ranges::transform(scalars, p.factors, [&](Scalar scalar) {
    return FactorOf(scalar.data, scalar.type, queue.scalars_on_device);
  });
  return (moves ? move : update.For(Computed(x.type))).Launch(queue.stream, {blocks}, threads, &p);
}

// `scratch` has room for the partial results and then the result, where they are needed.
cublasStatus_t ReduceIn(const Queue& queue, ReduceArguments p, int64_t blocks, size_t result_size,
                        char* scratch) {
  Kernel& kernel = reduce.For(Computed(p.x.type));
  char* const result = p.result;
  if (!queue.scalars_on_device) p.result = scratch + blocks * kPartialSize;
  if (blocks > 1) {
    p.threads = blocks * kThreads;
    p.partials_out = scratch;
    PTXD_BLAS_TRY(kernel.Launch(queue.stream, {blocks}, kThreads, &p));
    p.n = blocks;
    p.partials_in = scratch;
    p.partials_out = nullptr;
  }
  p.threads = kThreads;
  PTXD_BLAS_TRY(kernel.Launch(queue.stream, {}, kThreads, &p));
  if (queue.scalars_on_device) return CUBLAS_STATUS_SUCCESS;
  PTXD_BLAS_TRY(ToStatus(cuMemcpyDtoHAsync_v2(result, reinterpret_cast<CUdeviceptr>(p.result),
                                              result_size, queue.stream)));
  return ToStatus(cuStreamSynchronize(queue.stream));
}

// The scratch memory is the stream's, so calls on other streams never share it.
cublasStatus_t Reduce(const Queue& queue, ReduceArguments p, size_t result_size) {
  p.n = std::max<int64_t>(p.n, 0);
  if (p.n == 0 && !queue.scalars_on_device) {
    std::memset(p.result, 0, result_size);
    return CUBLAS_STATUS_SUCCESS;
  }
  const int64_t blocks = std::clamp<int64_t>(p.n / (16 * kThreads), 1, 2048);
  if (blocks == 1 && queue.scalars_on_device) return ReduceIn(queue, p, 1, result_size, nullptr);
  CUdeviceptr scratch = 0;
  PTXD_BLAS_TRY(ToStatus(cuMemAllocAsync(&scratch, (blocks + 1) * kPartialSize, queue.stream)));
  const cublasStatus_t status =
      ReduceIn(queue, p, blocks, result_size, reinterpret_cast<char*>(scratch));
  const cublasStatus_t freed = ToStatus(cuMemFreeAsync(scratch, queue.stream));
  return status != CUBLAS_STATUS_SUCCESS ? status : freed;
}

ReduceArguments Over(Reduction reduction, int64_t n, const Vector& x, Result result) {
  return {.n = reduction == Reduction::kDot || x.inc > 0 ? n : 0,
          .x = ViewOf(x, n),
          .result = static_cast<char*>(result.data),
          .result_type = result.type,
          .reduction = reduction};
}

cublasStatus_t Measure(const Queue& queue, Reduction reduction, int64_t n, const Vector& x,
                       Result result) {
  if (!Serves(x.type, {result.type})) return CUBLAS_STATUS_NOT_SUPPORTED;
  return Reduce(queue, Over(reduction, n, x, result), SizeOf(result.type));
}

template <typename Index>
cublasStatus_t Search(const Queue& queue, Reduction reduction, int64_t n, const Vector& x,
                      Index* result) {
  if (!Serves(x.type, {})) return CUBLAS_STATUS_NOT_SUPPORTED;
  ReduceArguments p = Over(reduction, n, x, {result});
  p.wide_index = sizeof(Index) == 8;
  return Reduce(queue, p, sizeof(Index));
}

cublasStatus_t MakeRotationOf(const Queue& queue, bool modified,
                              std::initializer_list<Result> operands) {
  const cudaDataType type = operands.begin()->type;
  RotationArguments p{.modified = modified};
  for (int i = 0; const Result& operand : operands) {
    if (!Serves(type, {operand.type})) return CUBLAS_STATUS_NOT_SUPPORTED;
    p.data[i] = static_cast<char*>(operand.data);
    p.types[i++] = operand.type;
  }
  if (queue.scalars_on_device) return rotation.For(Computed(type)).Launch(queue.stream, {}, 1, &p);
  if (Computed(type) == CUDA_R_32F) MakeRotation<float>(p);
  if (type == CUDA_R_64F) MakeRotation<double>(p);
  if (type == CUDA_C_32F) MakeRotation<Complex<float>>(p);
  if (type == CUDA_C_64F) MakeRotation<Complex<double>>(p);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t Axpy(const Queue& queue, int64_t n, Scalar alpha, const Vector& x, const Vector& y) {
  return Apply(queue, Update::kAxpy, n, x, y, {alpha});
}

cublasStatus_t Scal(const Queue& queue, int64_t n, Scalar alpha, const Vector& x) {
  return Apply(queue, Update::kScal, x.inc > 0 ? n : 0, x, x, {alpha});
}

cublasStatus_t Copy(const Queue& queue, int64_t n, const Vector& x, const Vector& y) {
  return Apply(queue, Update::kCopy, n, x, y, {});
}

cublasStatus_t Swap(const Queue& queue, int64_t n, const Vector& x, const Vector& y) {
  return Apply(queue, Update::kSwap, n, x, y, {});
}

cublasStatus_t Rot(const Queue& queue, int64_t n, const Vector& x, const Vector& y, Scalar c,
                   Scalar s) {
  return Apply(queue, Update::kRot, n, x, y, {c, s});
}

cublasStatus_t Rotm(const Queue& queue, int64_t n, const Vector& x, const Vector& y, Scalar param) {
  if (IsComplex(x.type)) return CUBLAS_STATUS_NOT_SUPPORTED;
  const auto at = [&](int i) {
    return Scalar{static_cast<const char*>(param.data) + i * SizeOf(param.type), param.type};
  };
  return Apply(queue, Update::kRotm, n, x, y, {at(0), at(1), at(2), at(3), at(4)});
}

cublasStatus_t Rotg(const Queue& queue, Result a, Result b, Result c, Result s) {
  if (a.type != b.type || IsComplex(a.type) != IsComplex(s.type))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return MakeRotationOf(queue, false, {a, b, c, s});
}

cublasStatus_t Rotmg(const Queue& queue, Result d1, Result d2, Result x1, Scalar y1, Result param) {
  if (IsComplex(d1.type)) return CUBLAS_STATUS_NOT_SUPPORTED;
  return MakeRotationOf(queue, true, {d1, d2, x1, {const_cast<void*>(y1.data), y1.type}, param});
}

cublasStatus_t Dot(const Queue& queue, int64_t n, const Vector& x, const Vector& y,
                   bool conjugate_x, Result result) {
  if (x.type != y.type || !Serves(x.type, {result.type}) ||
      IsComplex(x.type) != IsComplex(result.type)) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  ReduceArguments p = Over(Reduction::kDot, n, x, result);
  p.x.conjugate = conjugate_x;
  p.y = ViewOf(y, n);
  return Reduce(queue, p, SizeOf(result.type));
}

cublasStatus_t Nrm2(const Queue& queue, int64_t n, const Vector& x, Result result) {
  return Measure(queue, Reduction::kNrm2, n, x, result);
}

cublasStatus_t Asum(const Queue& queue, int64_t n, const Vector& x, Result result) {
  return Measure(queue, Reduction::kAsum, n, x, result);
}

cublasStatus_t Iamax(const Queue& queue, int64_t n, const Vector& x, int32_t* result) {
  return Search(queue, Reduction::kIamax, n, x, result);
}

cublasStatus_t Iamax(const Queue& queue, int64_t n, const Vector& x, int64_t* result) {
  return Search(queue, Reduction::kIamax, n, x, result);
}

cublasStatus_t Iamin(const Queue& queue, int64_t n, const Vector& x, int32_t* result) {
  return Search(queue, Reduction::kIamin, n, x, result);
}

cublasStatus_t Iamin(const Queue& queue, int64_t n, const Vector& x, int64_t* result) {
  return Search(queue, Reduction::kIamin, n, x, result);
}

}  // namespace ptxd::blas
