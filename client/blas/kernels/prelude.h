// Comes before every kernel source, in place of NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

// So that a header which the host shares needs no marks.
#pragma clang force_cuda_host_device begin

#define PTXD_SHARED __attribute__((shared, aligned(16)))

// A kernel as launch.h calls it.
#define PTXD_KERNEL(name, threads, Arguments, ...)                             \
  extern "C" __attribute__((global, launch_bounds(threads))) void ptxd_##name( \
      const Arguments arguments, const Place first) {                          \
    __VA_ARGS__(arguments, Place{first.x + __nvvm_read_ptx_sreg_ctaid_x(),     \
                                 first.y + __nvvm_read_ptx_sreg_ctaid_y(),     \
                                 first.z + __nvvm_read_ptx_sreg_ctaid_z()});   \
  }

inline unsigned Thread() { return __nvvm_read_ptx_sreg_tid_x(); }
inline void Barrier() { __syncthreads(); }

// A kernel for each of BLAS's four types, from a function template.
#define PTXD_KERNELS(name, threads, Arguments, Function)              \
  PTXD_KERNEL(name##_s, threads, Arguments, Function<float>)          \
  PTXD_KERNEL(name##_d, threads, Arguments, Function<double>)         \
  PTXD_KERNEL(name##_c, threads, Arguments, Function<Complex<float>>) \
  PTXD_KERNEL(name##_z, threads, Arguments, Function<Complex<double>>)
