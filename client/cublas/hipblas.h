// The host's hipBLAS, of ROCm 6 or 7. Its functions have the parameters of cuBLAS's, in the same
// order, with other values for the enumerations.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "client/blas/blas.h"
#include "client/cublas/types.h"

namespace ptxd::cublas {

// What hipBLAS keeps in a handle, and a call depends on.
struct Modes {
  blas::Queue queue;
  bool atomics = false;
  bool tf32 = false;
};

// A hipBLAS handle. Safe to call from many threads, as cuBLAS's are and hipBLAS's are not.
class HipBlas {
 public:
  // For the current context's device. Leaves `out` null where our own kernels are to do the work.
  // Fails, with a message, only if PTXD_HIPBLAS_LIBRARY names something that cannot be used.
  static Status Open(std::unique_ptr<HipBlas>& out);

  HipBlas(void* handle, int device) : handle_(handle), device_(device) {}

  // In the handle's context. A handle that is not closed is leaked.
  void Close();

  // Nothing if hipBLAS lacks the routine, or refuses arguments that cuBLAS takes.
  template <typename... Arguments>
  std::optional<Status> Run(Routine& routine, const Modes& modes, Arguments... arguments) {
    if (!routine.resolved.load(std::memory_order_acquire)) [[unlikely]]
      Resolve(routine);
    void* narrow = routine.hip_functions[0].load(std::memory_order_relaxed);
    void* wide = routine.hip_functions[1].load(std::memory_order_relaxed);
    if (routine.wide && wide != nullptr) return Send(wide, modes, ToHip<int64_t>(arguments)...);
    // The wide forms came between ROCm 6.1 and 6.3.
    if (narrow == nullptr || (routine.wide && !(Narrows(arguments) && ...))) return std::nullopt;
    return Send(narrow, modes, ToHip<int>(arguments)...);
  }

 private:
  template <typename T>
  static bool Narrows(T argument) {
    if constexpr (std::is_same_v<T, Size>) return std::in_range<int>(argument);
    return !std::is_same_v<T, Index*>;
  }

  template <typename Integer, typename T>
  static auto ToHip(T argument) {
    if constexpr (std::is_same_v<T, Size>) {
      return static_cast<Integer>(argument);
    } else if constexpr (std::is_pointer_v<T>) {
      return static_cast<const void*>(argument);
    } else if constexpr (std::is_enum_v<T>) {
      return Code(argument);
    } else {
      static_assert(std::is_same_v<T, Stride>);
      return static_cast<int64_t>(argument);
    }
  }

  static int Code(Op op) { return 111 + op; }
  static int Code(Fill fill) { return fill == CUBLAS_FILL_MODE_UPPER ? 121 : 122; }
  static int Code(Diag diag) { return 131 + diag; }
  static int Code(Side side) { return 141 + side; }
  static int Code(Algorithm) { return 160; }
  // hipDataType is numbered as CUDA's.
  static int Code(Type type) { return type; }
  static int Code(cublasComputeType_t compute);

  template <typename... Arguments>
  std::optional<Status> Send(void* function, const Modes& modes, Arguments... arguments) {
    const std::lock_guard lock(mutex_);
    if (!Apply(modes)) return std::nullopt;
    return FromHip(reinterpret_cast<int (*)(void*, Arguments...)>(function)(handle_, arguments...));
  }

  static void Resolve(Routine& routine);
  static std::optional<Status> FromHip(int status);
  bool Apply(const Modes& modes);

  void* const handle_;
  const int device_;
  std::mutex mutex_;
  // What hipBLAS was last told, under `mutex_`. Its default for atomics differs between releases.
  void* stream_ = nullptr;
  bool scalars_on_device_ = false;
  std::optional<bool> atomics_;
  bool tf32_ = false;
};

}  // namespace ptxd::cublas
