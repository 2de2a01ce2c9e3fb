// For sources that are compiled for the GPU.
#pragma once

#include "tests/gpu/tests/cases.h"

#define KERNEL extern "C" [[clang::amdgpu_kernel, gnu::visibility("protected")]] void
#define SHARED __attribute__((address_space(3)))

namespace ptxd::test_gpu::cases {

inline u32 Thread() { return __builtin_amdgcn_workitem_id_x(); }
inline u32 Block() { return __builtin_amdgcn_workgroup_id_x(); }
inline u32 Threads() { return __builtin_amdgcn_workgroup_size_x(); }
inline u32 Index() { return Block() * Threads() + Thread(); }

inline void Barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

}  // namespace ptxd::test_gpu::cases
