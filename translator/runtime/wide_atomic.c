// Atomics of 128 bits, which AMD GPUs lack. Each takes a lock that its address picks from the
// loader's table. The lanes of a wave take turns, so none waits for a lock that another holds.
#include <stdint.h>

#define GLOBAL __attribute__((address_space(1)))

typedef uint32_t Wide __attribute__((ext_vector_type(4)));

static bool Equal(Wide a, Wide b) { return __builtin_reduce_or(a ^ b) == 0; }

[[gnu::noinline]] Wide __ptxd_wide_atomic(GLOBAL uint32_t* locks, uint32_t count,
                                          volatile Wide* place, uint32_t compares, Wide expected,
                                          Wide desired) {
  GLOBAL uint32_t* lock = locks + (uintptr_t)place / sizeof(Wide) % count;
  const uint32_t lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  Wide old = 0;
  for (uint64_t lanes = __builtin_amdgcn_read_exec(); lanes != 0; lanes &= lanes - 1) {
    if (lane == (uint32_t)__builtin_ctzll(lanes)) {
      while (__scoped_atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) != 0) {
        __builtin_amdgcn_s_sleep(1);
      }
      old = *place;
      if (!compares || Equal(old, expected)) *place = desired;
      __scoped_atomic_store_n(lock, 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
    }
    __builtin_amdgcn_wave_barrier();
  }
  return old;
}
