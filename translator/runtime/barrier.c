// Barriers with a thread count, and mbarrier objects. The caller supplies the fences.
#include <stdint.h>

#define LDS __attribute__((address_space(3)))
#define LOAD(word) __scoped_atomic_load_n(word, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define STORE(word, value) \
  __scoped_atomic_store_n(word, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define REPLACE(word, old, value)                                                             \
  __scoped_atomic_compare_exchange_n(word, old, value, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, \
                                     __MEMORY_SCOPE_WRKGRP)

enum { kBarriers = 16, kWarps = 32, kNoSum = 0xffff };

static LDS struct {
  // The low half has a bit for each warp that has arrived. The high half is for bar.red: a flag in
  // its top bit, and the sum of the votes.
  uint64_t arrived[kBarriers];
  // A bit for each warp that has ended, or is not in the block.
  uint32_t gone;
  // A byte for each warp, which counts its threads that have ended.
  uint32_t ended[kWarps / 4];
  // Where each warp gets the result of its bar.red.
  uint16_t sums[kWarps];
} __ptxd_barriers __attribute__((loader_uninitialized));

void __ptxd_barrier_set_up(uint32_t threads) {
  for (int id = 0; id < kBarriers; ++id) __ptxd_barriers.arrived[id] = 0;
  for (int i = 0; i < kWarps / 4; ++i) __ptxd_barriers.ended[i] = 0;
  __ptxd_barriers.gone = ~1U << (threads - 1) / 32;
}

void __ptxd_barrier_end_warp(uint32_t warp) {
  __scoped_atomic_fetch_or(&__ptxd_barriers.gone, 1U << warp, __ATOMIC_RELAXED,
                           __MEMORY_SCOPE_WRKGRP);
}

void __ptxd_barrier_end_thread(uint32_t warp, uint32_t threads) {
  const uint32_t shift = warp % 4 * 8;
  const uint8_t earlier = __scoped_atomic_fetch_add(&__ptxd_barriers.ended[warp / 4], 1U << shift,
                                                    __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP) >>
                          shift;
  if (earlier == 31 || 32 * warp + earlier + 1 == threads) __ptxd_barrier_end_warp(warp);
}

static int NoneLeftToArrive(uint64_t state) {
  return ((uint32_t)state | LOAD(&__ptxd_barriers.gone)) == ~0U;
}

static void DeliverSum(uint64_t state) {
  if (state >> 63 == 0) return;
  for (uint32_t warps = (uint32_t)state; warps != 0; warps &= warps - 1) {
    STORE(&__ptxd_barriers.sums[__builtin_ctz(warps)], (uint16_t)(state >> 32));
  }
}

// `threads` is 0 for the whole block, and `votes` is negative unless this is a bar.red.
void __ptxd_barrier_arrive(uint32_t id, uint32_t warp, uint32_t threads, int32_t votes) {
  LDS uint64_t* word = &__ptxd_barriers.arrived[id % kBarriers];
  if (votes >= 0) {
    STORE(&__ptxd_barriers.sums[warp], kNoSum);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  }
  uint64_t old = LOAD(word);
  uint64_t state;
  int complete;
  do {
    state = old | 1U << warp;
    if (votes >= 0) state = (state + ((uint64_t)votes << 32)) | 1ULL << 63;
    complete = NoneLeftToArrive(state) ||
               (threads != 0 && 32U * __builtin_popcount((uint32_t)state) >= threads);
  } while (!REPLACE(word, &old, complete ? 0 : state));
  if (complete) DeliverSum(state);
}

// Only a warp itself sets its bit, so a clear bit means that the barrier has completed since.
uint32_t __ptxd_barrier_holds(uint32_t id, uint32_t warp) {
  LDS uint64_t* word = &__ptxd_barriers.arrived[id % kBarriers];
  uint64_t state = LOAD(word);
  if ((state >> warp & 1) == 0) return 0;
  if (NoneLeftToArrive(state) && REPLACE(word, &state, 0)) DeliverSum(state);
  __builtin_amdgcn_s_sleep(1);
  return 1;
}

uint32_t __ptxd_barrier_sum(uint32_t warp) {
  uint16_t sum;
  while ((sum = LOAD(&__ptxd_barriers.sums[warp])) == kNoSum) __builtin_amdgcn_s_sleep(1);
  return sum;
}

// An mbarrier holds, from bit 0: pending arrivals (20 bits), expected arrivals (20), pending bytes
// (23, wrapping) and the phase's parity.
enum { kCountMask = (1 << 20) - 1, kBytesMask = (1 << 23) - 1 };

void __ptxd_mbarrier_init(LDS uint64_t* object, uint32_t count) {
  STORE(object, (uint64_t)count << 20 | count);
}

// Returns the object as it was, which is the `state` of PTX.
uint64_t __ptxd_mbarrier_update(LDS uint64_t* object, uint32_t arrivals, uint32_t drops,
                                int32_t bytes) {
  uint64_t old = LOAD(object);
  uint64_t state;
  do {
    uint64_t pending = (old - arrivals) & kCountMask;
    const uint64_t expected = ((old >> 20) - drops) & kCountMask;
    const uint64_t pending_bytes = ((old >> 40) + bytes) & kBytesMask;
    uint64_t parity = old >> 63;
    if (pending == 0 && pending_bytes == 0) {
      pending = expected;
      parity ^= 1;
    }
    state = parity << 63 | pending_bytes << 40 | expected << 20 | pending;
  } while (!REPLACE(object, &old, state));
  return old;
}

uint32_t __ptxd_mbarrier_pending(uint64_t state) { return state & kCountMask; }
uint32_t __ptxd_mbarrier_parity(uint64_t state) { return state >> 63; }

uint32_t __ptxd_mbarrier_has_passed(LDS uint64_t* object, uint32_t parity) {
  return (LOAD(object) >> 63 ^ parity) & 1;
}
