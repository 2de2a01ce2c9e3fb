// A stand-in for hipBLAS over rocBLAS and rocSOLVER. It computes on the CPU, in the order of the
// test GPU's streams, and refuses what their sources refuse.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <type_traits>

#include "tests/gpu/hip/abi.h"
#include "tests/hipblas/dense.h"
#include "tests/hipblas/log.h"

extern "C" ptxd::test_hipblas::Log ptxd_test_hipblas_log;

namespace ptxd::test_hipblas {

// hipblasStatus_t.
enum Status : int {
  kSuccess = 0,
  kNotInitialized = 1,
  kAllocFailed = 2,
  kInvalidValue = 3,
  kInternalError = 6,
  kNotSupported = 7,
  kHandleIsNull = 9,
  kInvalidEnum = 10,
};

// Unlike a Size, it has 64 bits in every form of a routine.
using Stride = long long;
// hipblasComputeType_t and hipblasGemmAlgo_t.
enum class Compute : int {
  k16F = 0,
  k32F = 2,
  kFast16F = 4,
  kFast16BF = 5,
  kTf32 = 6,
  k64F = 7,
  k32I = 9
};
enum class Algorithm : int { kDefault = 160 };

struct Handle {
  int device = 0;
  // ROCBLAS_STREAM_ORDER_ALLOC, without which a workspace must not be used under capture.
  bool stream_ordered = false;
  bool has_kernels = false;
  test_gpu::Stream* stream = nullptr;
  int pointer_mode = 0;
  int atomics_mode = 0;
  int math_mode = 0;
};

// Gives a scalar when the stream reaches the call. One on the host has been read by then.
using Scalar = std::function<Value()>;

// One call of a routine. These throw the status of a call that fails.
struct Call {
  // Of any pointer to scalars. A real library would crash on one that is on the wrong side.
  void CheckSide(const void* pointer) const;
  Scalar Read(const void* pointer, Type of) const;
  Scalar Read(const void* pointer) const { return Read(pointer, type); }
  bool IsCapturing() const;

  void Enqueue(std::function<void()> work) const;
  // For work that gives scalars, which must be there on return if they are the host's.
  void Produce(const void* result, std::function<void()> work) const;
  void UseWorkspace() const;
  // Level 3 loads Tensile's kernels, or aborts, and fetches the device's scalars.
  void EnterLevel3() const;

  // C = alpha product(member) + beta C, where a zero factor spares its operand.
  void Accumulate(const Stored& c, const Scalar& alpha, const Scalar& beta,
                  const std::function<Dense(Size)>& product, Size batch = 1) const;

  Handle& handle;
  Type type;
  // It is the Hermitian or the conjugating routine, the one with a real scalar, or the solver.
  bool variant;
  bool wide;
};

[[noreturn]] void Abort(const std::string& why);
// Such as "gfx942".
std::string ProcessorOf(int device);
// Whether `library`, "rocblas" or "hipblaslt", has its file for the device's GPU: in the folder
// that `variable` names, or else beside the stand-in.
bool HasKernels(int device, const std::string& library, const char* variable);

inline void Require(bool condition, Status otherwise = kInvalidValue) {
  if (!condition) throw otherwise;
}

inline Scalar Constant(Value value) {
  return [value] { return value; };
}

// hipBLAS refuses what it cannot convert, and rocBLAS what it has no use for.
template <typename T>
void CheckEnum(T value) {
  if constexpr (std::is_same_v<T, Op>) Require(value >= Op::kN && value <= Op::kC, kInvalidEnum);
  if constexpr (std::is_same_v<T, Diag>)
    Require(value == Diag::kUnit || value == Diag::kNonUnit, kInvalidEnum);
  if constexpr (std::is_same_v<T, Fill>)
    Require(value == Fill::kUpper || value == Fill::kLower,
            value == Fill::kFull ? kInvalidValue : kInvalidEnum);
  if constexpr (std::is_same_v<T, Side>)
    Require(value == Side::kLeft || value == Side::kRight,
            value == Side::kBoth ? kInvalidValue : kInvalidEnum);
  if constexpr (std::is_same_v<T, Algorithm>) Require(value == Algorithm::kDefault, kInvalidEnum);
}

Status Run(Handle* handle, Type type, bool variant, bool wide,
           const std::function<void(const Call&)>& body);

// The exported form of a routine.
template <auto kFunction, typename Integer>
struct Entry;

template <typename... Arguments, void (*kFunction)(const Call&, Arguments...), typename Integer>
struct Entry<kFunction, Integer> {
  template <Type kType, bool kVariant>
  static Status Export(
      Handle* handle,
      std::conditional_t<std::is_same_v<Arguments, Size>, Integer, Arguments>... arguments) {
    if (ptxd_test_hipblas_log.idle) return kSuccess;
    return Enter(handle, kType, kVariant, arguments...);
  }

  [[gnu::noinline]] static Status Enter(Handle* handle, Type type, bool variant,
                                        Arguments... arguments) {
    return Run(handle, type, variant, sizeof(Integer) == 8, [&](const Call& call) {
      (CheckEnum(arguments), ...);
      kFunction(call, arguments...);
    });
  }
};

}  // namespace ptxd::test_hipblas
