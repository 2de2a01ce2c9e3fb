// The global memory that stands in for the shared memory past the end of LDS. A block takes a slot
// as it starts, and the last of its work-items to end gives it back.
#include <stdint.h>

#define LDS __attribute__((address_space(3)))
#define GLOBAL __attribute__((address_space(1)))
#define CONSTANT __attribute__((address_space(4)))

uint64_t __ockl_get_local_linear_id(void);
uint64_t __ockl_get_local_size(uint32_t axis);

// As ptxd_overflow_parameter. A slot's header starts with a word that is 1 while it is taken.
struct Parameter {
  GLOBAL char* slots;
  uint32_t slot_count;
  uint32_t slot_bytes;
  uint64_t bytes;
};
enum { kHeaderBytes = 256 };

static LDS struct {
  GLOBAL uint32_t* slot;
  uint32_t bytes;
  uint32_t running;
} __ptxd_overflow __attribute__((loader_uninitialized));

// Every work-item of the group calls it, first of all.
void __ptxd_overflow_enter(const CONSTANT struct Parameter* parameter) {
  if (__ockl_get_local_linear_id() == 0) {
    uint64_t index = __builtin_amdgcn_workgroup_id_x() + __builtin_amdgcn_workgroup_id_y() +
                     __builtin_amdgcn_workgroup_id_z();
    GLOBAL uint32_t* slot;
    do {
      index = (uint32_t)(index + 1) % parameter->slot_count;
      slot = (GLOBAL uint32_t*)(parameter->slots + index * parameter->slot_bytes);
    } while (__scoped_atomic_exchange_n(slot, 1, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) != 0);
    __ptxd_overflow.slot = slot;
    __ptxd_overflow.bytes = parameter->bytes;
    __ptxd_overflow.running =
        __ockl_get_local_size(0) * __ockl_get_local_size(1) * __ockl_get_local_size(2);
  }
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// The release writes this block's data back. Left in a cache, it could later land on the next's.
void __ptxd_overflow_leave(void) {
  if (__scoped_atomic_fetch_sub(&__ptxd_overflow.running, 1, __ATOMIC_ACQ_REL,
                                __MEMORY_SCOPE_WRKGRP) == 1) {
    __scoped_atomic_store_n(__ptxd_overflow.slot, 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  }
}

uint64_t __ptxd_overflow_start(void) { return (uint64_t)__ptxd_overflow.slot + kHeaderBytes; }

// All of the block's shared memory, for a kernel's usual form and for the one that overflows.
uint32_t __ptxd_shared_bytes(void) {
  enum { kGroupSegmentSizeWord = 7 };
  return ((const CONSTANT uint32_t*)__builtin_amdgcn_dispatch_ptr())[kGroupSegmentSizeWord];
}

uint32_t __ptxd_overflow_shared_bytes(void) {
  return __ptxd_shared_bytes() + __ptxd_overflow.bytes;
}
