// What surrounds every routine: the handle's context and modes, the checks, and the way to hipBLAS.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "client/blas/blas.h"
#include "client/blas/launch.h"
#include "client/cublas/handle.h"
#include "client/cublas/types.h"

// Returns hipBLAS's answer, if it takes the call.
#define PTXD_FORWARD(call, ...)                                                  \
  do {                                                                           \
    if (const auto hip_status = (call).Forward(__VA_ARGS__)) return *hip_status; \
  } while (false)

namespace ptxd::cublas {

// A parameter, by the name that cuBLAS's manual gives it, and whether its argument is valid.
struct Checked {
  const char* name;
  bool valid;
};

constexpr bool IsValid(Op op) { return op >= CUBLAS_OP_N && op <= CUBLAS_OP_C; }
constexpr bool IsValid(Fill f) {
  return f == CUBLAS_FILL_MODE_LOWER || f == CUBLAS_FILL_MODE_UPPER;
}
constexpr bool IsValid(Diag d) { return d == CUBLAS_DIAG_NON_UNIT || d == CUBLAS_DIAG_UNIT; }
constexpr bool IsValid(Side side) { return side == CUBLAS_SIDE_LEFT || side == CUBLAS_SIDE_RIGHT; }
// Whether `ld` is a leading dimension for so many rows.
constexpr bool Holds(Size ld, Size rows) { return ld >= std::max<Size>(1, rows); }

// A batch that is an array of pointers.
inline blas::Matrix Pointers(const void* array, Type type, Size ld) {
  return {.data = array, .type = type, .ld = ld, .indirect = true};
}

// Says once for each routine that it is not supported, with `detail` after that.
[[gnu::cold]] Status Refuse(Routine& routine, const char* detail);

class Call {
 public:
  // Runs `body(call)` in the handle's context.
  template <typename Body>
  static Status Make(Handle* handle, Routine& routine, const Body& body) {
    return Make(handle, routine, &body, [](Call& call, const void* erased) {
      return (*static_cast<const Body*>(erased))(call);
    });
  }

  const Routine& routine() const { return routine_; }
  Type type() const { return routine_.type; }
  bool conjugate() const { return routine_.conjugate; }
  const blas::Queue& queue() const { return modes_.queue; }
  bool math_allows_tf32() const;
  void AllowTf32() { modes_.tf32 = true; }

  // Says which argument is invalid, as cuBLAS does.
  Status Check(std::initializer_list<Checked> arguments) const {
    for (const Checked& argument : arguments) {
      if (!argument.valid) [[unlikely]]
        return Invalid(argument.name);
    }
    return CUBLAS_STATUS_SUCCESS;
  }

  Status Refuse(const char* detail) const { return cublas::Refuse(routine_, detail); }

  // Whether `data`, which `scalar` multiplies, is there or need not be, so far as the host can
  // tell.
  bool IsGiven(const void* data, const void* scalar, Type type) const {
    return data != nullptr || !IsKnownNonzero(scalar, type);
  }

  template <typename... Arguments>
  std::optional<Status> Forward(Arguments... arguments) {
    if (hipblas_ == nullptr) return std::nullopt;
    return hipblas_->Run(routine_, modes_, arguments...);
  }

  // These keep from hipBLAS what it could not capture. At level 3 rocBLAS waits for the stream to
  // read scalars from the device, and rocSOLVER promises nothing about capture.
  void AvoidCapturingDeviceScalars() {
    if (queue().scalars_on_device) AvoidCapturing();
  }
  void AvoidCapturing();

 private:
  using Function = Status (*)(Call&, const void* body);

  Call(Handle& handle, Routine& routine);
  static Status Make(Handle* handle, Routine& routine, const void* body, Function function);
  bool IsKnownNonzero(const void* scalar, Type type) const;
  [[gnu::cold]] Status Invalid(const char* parameter) const;

  const Handle& handle_;
  Routine& routine_;
  HipBlas* hipblas_;
  Modes modes_;
};

}  // namespace ptxd::cublas
