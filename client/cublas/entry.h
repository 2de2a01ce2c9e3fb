// Makes the functions that programs call from those of routines.h and the like.
#pragma once

#include <cstdint>
#include <type_traits>

#include "client/cublas/call.h"
#include "client/cublas/types.h"

namespace ptxd::cublas {

// A parameter as programs pass it.
template <bool kWide, typename T>
using Passed = std::conditional_t<std::is_same_v<T, Size> && !kWide, int, T>;

// A function that takes no handle.
template <auto kFunction, bool kWide>
struct Sized;

template <typename... Arguments, Status (*kFunction)(Arguments...), bool kWide>
struct Sized<kFunction, kWide> {
  static Status Run(Passed<kWide, Arguments>... arguments) { return kFunction(arguments...); }
};

template <auto kFunction, bool kWide>
struct Entry;

template <typename... Arguments, Status (*kFunction)(Call&, Arguments...), bool kWide>
struct Entry<kFunction, kWide> {
  template <Routine* kRoutine>
  static Status Run(Handle* handle, Passed<kWide, Arguments>... arguments) {
    return Enter(*kRoutine, handle, arguments...);
  }

  // One copy for a whole family.
  [[gnu::noinline]] static Status Enter(Routine& routine, Handle* handle,
                                        Passed<kWide, Arguments>... arguments) {
    return Call::Make(handle, routine, [&](Call& call) { return kFunction(call, arguments...); });
  }
};

}  // namespace ptxd::cublas
