// The API of cublas.h. It has one handle for the process, letters for enumerations and scalars by
// value, returns results, and keeps the status for cublasGetError.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include "client/blas/kernels/numbers.h"
#include "client/cublas/entry.h"
#include "client/cublas/routines.h"
#include "client/shim/api/cuda_types.h"

namespace ptxd::cublas {

Status LegacyInit();
Status LegacyShutdown();
Status LegacyGetError();
Status LegacyGetVersion(int* version);
Status LegacyAlloc(int n, int element, void** address);
Status LegacyFree(void* address);
Status LegacySetStream(CUstream stream);

// Made at its first use, since cuBLAS does not insist on cublasInit. Null if that fails.
Handle* LegacyHandle();
void KeepStatus(Status status);

// The place of a letter, in either case, or else -1.
int PlaceOf(char letter, const char* letters);

template <Type kType>
using RealValue = std::conditional_t<RealOf(kType) == kD, double, float>;
template <Type kType>
using Value =
    std::conditional_t<IsComplex(kType), blas::Complex<RealValue<kType>>, RealValue<kType>>;

// Stands for a parameter of routines.h: how programs pass it, and how it is converted.
template <Type kType, typename T>
struct Old {
  static constexpr auto Declare() {
    if constexpr (std::is_enum_v<T>) {
      return char{};
    } else if constexpr (std::is_same_v<T, const Number*> || std::is_same_v<T, Number*>) {
      return Value<kType>{};
    } else if constexpr (std::is_same_v<T, const Real*> || std::is_same_v<T, Real*>) {
      return RealValue<kType>{};
    } else if constexpr (std::is_same_v<T, Size> || std::is_same_v<T, Index*>) {
      return int{};
    } else {
      return T{};
    }
  }
  using Passed = decltype(Declare());

  static auto Convert(Passed& value) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(PlaceOf(value, std::is_same_v<T, Op>     ? "NTC"
                                           : std::is_same_v<T, Fill> ? "LU"
                                           : std::is_same_v<T, Diag> ? "NU"
                                                                     : "LR"));
    } else if constexpr (std::is_pointer_v<T> && !std::is_pointer_v<Passed>) {
      return reinterpret_cast<T>(&value);
    } else {
      return value;
    }
  }
};

template <auto kFunction, Type kType>
struct Legacy;

template <typename... Arguments, Status (*kFunction)(Call&, Arguments...), Type kType>
struct Legacy<kFunction, kType> {
  // Of a reduction, which is its last parameter.
  using Result = typename Old<
      kType, std::tuple_element_t<sizeof...(Arguments) - 1, std::tuple<Arguments...>>>::Passed;

  template <Routine* kRoutine>
  static void Run(typename Old<kType, Arguments>::Passed... arguments) {
    Enter(*kRoutine, arguments...);
  }

  template <Routine* kRoutine>
  static Result OfOne(int n, const void* x, int incx) {
    return Reduce(*kRoutine, n, x, incx);
  }

  template <Routine* kRoutine>
  static Result OfTwo(int n, const void* x, int incx, const void* y, int incy) {
    return Reduce(*kRoutine, n, x, incx, y, incy);
  }

 private:
  static Result Reduce(Routine& routine, auto... arguments) {
    Result result{};
    Enter(routine, arguments..., result);
    return result;
  }

  static void Enter(Routine& routine, typename Old<kType, Arguments>::Passed&... arguments) {
    KeepStatus(Entry<kFunction, false>::Enter(routine, LegacyHandle(),
                                              Old<kType, Arguments>::Convert(arguments)...));
  }
};

// These two have other parameters in the legacy API.
Status LegacyTrmm(Call& call, Side side, Fill fill, Op op, Diag diag, Size m, Size n,
                  const Number* alpha, const void* a, Size lda, void* b, Size ldb);
Status LegacyComplexRotg(Call& call, void* a, const Number* b, void* c, void* s);

}  // namespace ptxd::cublas
