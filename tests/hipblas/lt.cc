// A stand-in for hipBLASLt, built once as ROCm 6.3's and once as ROCm 7's. Its checks, its statuses
// and its ways of failing follow their source. It aborts where the real one would give a wrong
// result.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <numbers>
#include <optional>
#include <string>

#include "tests/hipblas/call.h"

#ifndef PTXD_ROCM_MAJOR
#define PTXD_ROCM_MAJOR 7
#endif

namespace ptxd::test_hipblas::lt {

namespace hip = test_gpu;
using enum Type;

// The bits of hipblasLtEpilogue_t.
constexpr uint32_t kPlain = 1, kRelu = 2, kBias = 4, kGelu = 32;
constexpr auto kUnset = static_cast<Type>(255);

struct LtHandle {
  int device = 0;
  void* counters = nullptr;
  // Of the products that use the counters.
  std::optional<hip::Stream*> stream;
};

struct Layout {
  Stored At(const void* data) const {
    return Stored{type, data, rows, columns, ld}.Strided(stride);
  }

  Type type;
  Size rows;
  Size columns;
  Size ld;
  int32_t batch = 1;
  Size stride = 0;
  // Only a transform looks at it.
  int32_t order = 0;
};

struct Descriptor {
  Compute compute;
  Op op_a = Op::kN;
  Op op_b = Op::kN;
  uint32_t epilogue = kPlain;
  const void* bias = nullptr;
  Type bias_type = kUnset;
};

struct LtAlgorithm {
  int index;
  uint8_t rest[12];
  size_t most_workspace;
};

struct HeuristicResult {
  LtAlgorithm algorithm;
  size_t workspace;
  Status state;
  float waves;
  int reserved[4];
};

namespace {

// The second algorithm splits k, with a workspace and the handle's counters.
constexpr int kWhole = 1, kSplit = 2;
constexpr size_t kSplitWorkspace = 512;

struct Product {
  Descriptor desc;
  Layout a, b, c, d;
};

void AbortUnless(bool condition, const char* why) {
  if (!condition) Abort(why);
}

// What is not implemented is an internal error.
Status Validate(const Product& p) {
  const Type in = p.a.type, out = p.d.type;
  if (p.desc.compute == Compute::kTf32 && (in != kS || out != kS)) return kInternalError;
  if (p.desc.compute == Compute::k32I && (in != kI8 || (out != in && out != kI32)))
    return kInternalError;
  for (const Op op : {p.desc.op_a, p.desc.op_b}) {
    if (PTXD_ROCM_MAJOR >= 7 && static_cast<int>(op) == 0) return kInternalError;
    AbortUnless(op >= Op::kN && op <= Op::kC, "an unknown operation");
  }
  for (const Layout& layout : {p.a, p.b, p.c, p.d}) {
    if (layout.stride < 0 || layout.batch != p.a.batch || layout.batch < 1) return kInvalidValue;
    AbortUnless(layout.order == 0, "a product takes no notice of a layout's order");
    AbortUnless(layout.ld >= layout.rows, "a leading dimension is too small");
  }
  return kSuccess;
}

// As ROCm 6.3's files of kernels have them.
bool HasKernel(const std::string& processor, const Product& p) {
  const Type in = p.a.type, out = p.d.type, bias = p.desc.bias_type;
  if (in != p.b.type || out != p.c.type) return false;
  if (p.desc.compute == Compute::k32I) return p.desc.epilogue == kPlain;
  if (p.desc.compute == Compute::k64F) return in == kD && out == in && p.desc.epilogue == kPlain;
  if ((p.desc.epilogue & kBias) != 0 && bias != kUnset && bias != out && bias != kS) return false;
  if (in == kB && out == kS) return processor != "gfx90a";
  return (in == kS || in == kH || in == kB) && (out == in || out == kS);
}

void Finish(const Descriptor& desc, Type out, Dense& sum) {
  for (Size at = 0; Value& value : sum.values) {
    double x = value.real();
    if ((desc.epilogue & kBias) != 0) {
      x += Load(desc.bias_type != kUnset ? desc.bias_type : out, desc.bias, at++ % sum.rows).real();
    }
    if ((desc.epilogue & kRelu) != 0) x = std::max(x, 0.0);
    if ((desc.epilogue & kGelu) != 0) {
      x *= (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    }
    value = x;
  }
}

template <typename T>
Status Assign(T& field, const void* value, size_t size) {
  if (value == nullptr || size < sizeof(T)) return kInvalidValue;
  std::memcpy(static_cast<void*>(&field), value, sizeof(T));
  return kSuccess;
}

template <typename T>
Status New(T** out, const T& value) {
  if (out == nullptr) return kInvalidValue;
  *out = new T(value);
  return kSuccess;
}

template <typename T>
Status Delete(T* object) {
  if (object == nullptr) return kInvalidValue;
  delete object;
  return kSuccess;
}

}  // namespace

extern "C" {

Status hipblasLtCreate(LtHandle** out) {
  LtHandle handle;
  AbortUnless(hip::hipMalloc(&handle.counters, 4096) == hip::Error::kSuccess &&
                  hip::hipMemsetD8Async(handle.counters, 0, 4096, nullptr) == hip::Error::kSuccess,
              "HIP failed while a handle was made");
  hip::hipGetDevice(&handle.device);
  return New(out, handle);
}

Status hipblasLtMatrixLayoutCreate(Layout** out, Type type, Size rows, Size columns, Size ld) {
  return New(out, {type, rows, columns, ld});
}

Status hipblasLtMatrixLayoutDestroy(Layout* layout) { return Delete(layout); }

Status hipblasLtMatrixLayoutSetAttribute(Layout* layout, int id, const void* value, size_t size) {
  if (layout == nullptr) return kNotInitialized;
  if (id == 0) return Assign(layout->batch, value, size);
  if (id == 1) return Assign(layout->stride, value, size);
  return id == 3 ? Assign(layout->order, value, size) : kInvalidValue;
}

Status hipblasLtMatmulDescCreate(Descriptor** out, Compute compute, Type scale) {
  using enum Compute;
  constexpr Compute kKnown[] = {k32F, kFast16F, kFast16BF, kTf32, k64F, k32I};
  if (std::ranges::count(kKnown, compute) == 0 || (scale != kS && scale != kD && scale != kI32)) {
    return kInvalidValue;
  }
  return New(out, {compute});
}

Status hipblasLtMatmulDescDestroy(Descriptor* desc) { return Delete(desc); }

Status hipblasLtMatmulDescSetAttribute(Descriptor* desc, int id, const void* value, size_t size) {
  if (desc == nullptr) return kNotInitialized;
  if (id == 0) return Assign(desc->op_a, value, size);
  if (id == 1) return Assign(desc->op_b, value, size);
  if (id == 2) return Assign(desc->epilogue, value, size);
  if (id == 3) return Assign(desc->bias, value, size);
  return id == 4 ? Assign(desc->bias_type, value, size) : kInvalidValue;
}

Status hipblasLtMatmulPreferenceCreate(uint64_t** workspace) { return New<uint64_t>(workspace, 0); }
Status hipblasLtMatmulPreferenceDestroy(uint64_t* workspace) { return Delete(workspace); }

Status hipblasLtMatmulPreferenceSetAttribute(uint64_t* workspace, int id, const void* value,
                                             size_t size) {
  return id == 1 ? Assign(*workspace, value, size) : kInvalidValue;
}

Status hipblasLtMatmulAlgoGetHeuristic(LtHandle* handle, Descriptor* desc, Layout* a, Layout* b,
                                       Layout* c, Layout* d, uint64_t* workspace, int room,
                                       HeuristicResult* results, int* count) {
  if (!handle || !desc || !a || !b || !c || !d || !workspace) return kNotInitialized;
  if (room < 1) return kInvalidValue;
  if (!HasKernels(handle->device, "hipblaslt", "HIPBLASLT_TENSILE_LIBPATH")) {
    std::fputs("rocblaslt error: cannot read TensileLibrary.dat for this GPU\n", stderr);
    return kInvalidValue;
  }
  const Product p{*desc, *a, *b, *c, *d};
  *count = Validate(p) == kSuccess && HasKernel(ProcessorOf(handle->device), p);
  const bool split =
      *workspace >= kSplitWorkspace && (desc->op_a == Op::kN ? a->columns : a->rows) >= 16;
  *results = {{split ? kSplit : kWhole, {}, *workspace}, split ? kSplitWorkspace : 0};
  return kSuccess;
}

Status hipblasLtMatmul(LtHandle* handle, Descriptor* desc, const void* alpha, const void* a,
                       Layout* a_layout, const void* b, Layout* b_layout, const void* beta,
                       const void* c, Layout* c_layout, void* d, Layout* d_layout,
                       const LtAlgorithm* algorithm, void* workspace, size_t workspace_size,
                       hip::Stream* stream) {
  if (ptxd_test_hipblas_log.idle) return kSuccess;
  if (!handle || !desc || !a_layout || !b_layout || !c_layout || !d_layout) return kNotInitialized;
  if (!alpha || !beta || !c || !d || (Load(kS, alpha) != 0.0 && (!a || !b)) ||
      (!workspace && workspace_size > 0) || ((desc->epilogue & kBias) != 0 && !desc->bias)) {
    return kInvalidValue;
  }
  if (c_layout->type != d_layout->type) return kInvalidEnum;
  const Product p{*desc, *a_layout, *b_layout, *c_layout, *d_layout};
  if (const Status status = Validate(p); status != kSuccess) return status;
  AbortUnless(algorithm != nullptr && (algorithm->index == kWhole || algorithm->index == kSplit),
              "an algorithm that no search gave");

  // It goes by the compute type, whatever the scale type says.
  const Type scale = desc->compute == Compute::k64F   ? kD
                     : desc->compute == Compute::k32I ? kI32
                                                      : kS;
  Handle queue{.device = handle->device, .stream = stream};
  return Run(&queue, scale, false, false, [&](const Call& call) {
    if (algorithm->index == kSplit) {
      static std::mutex mutex;
      const std::lock_guard lock(mutex);
      AbortUnless(std::min(workspace_size, algorithm->most_workspace) >= kSplitWorkspace &&
                      hip::hipMemsetD8Async(workspace, 0xee, kSplitWorkspace, stream) ==
                          hip::Error::kSuccess,
                  "the workspace is too small");
      AbortUnless(handle->stream.value_or(stream) == stream && !call.IsCapturing(),
                  "a handle's counters may be used by two products at once");
      handle->stream = stream;
    }
    call.Enqueue([=, x = call.Read(alpha), y = call.Read(beta)] {
      for (Size i = 0; i < p.d.batch; ++i) {
        Dense sum(p.d.rows, p.d.columns);
        if (x() != 0.0)
          sum =
              x() * (Apply(p.desc.op_a, p.a.At(a).Read(i)) * Apply(p.desc.op_b, p.b.At(b).Read(i)));
        if (y() != 0.0) sum = sum + y() * p.c.At(c).Read(i);
        Finish(p.desc, p.d.type, sum);
        p.d.At(d).Write(sum, i);
      }
    });
  });
}

}  // extern "C"
}  // namespace ptxd::test_hipblas::lt
