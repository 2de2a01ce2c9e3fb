// Each thread takes a lock eight times. It shares the lock with 3, or with 31 threads of its warp.
// CUDA lets it spin, which needs the lane scheduler. For HIP the loop is converged by hand.
#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL(name) \
  extern "C" __attribute__((global, launch_bounds(256))) void name(const float* in, float* out, int)

#ifdef __AMDGCN__
DEVICE int Thread() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int Block() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE void Locked(int* lock, float* total, float value) {
  for (bool is_done = false; !is_done; __builtin_amdgcn_wave_barrier()) {
    if (__hip_atomic_exchange(lock, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) != 0) continue;
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
    *total += value;
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent");
    __hip_atomic_store(lock, 0, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    is_done = true;
  }
}
#else
DEVICE int Thread() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE int Block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE void Locked(int* lock, float* total, float value) {
  while (__nvvm_atom_xchg_gen_i(lock, 1) != 0) {
  }
  __nvvm_membar_gl();
  *total += value;
  __nvvm_membar_gl();
  *static_cast<volatile int*>(lock) = 0;
}
#endif

// The buffers come with a zero in every 23rd word, which will do for a lock.
DEVICE void Add(const float* in, float* out, int sharers) {
  float* lock = out + 23 * ((Block() * 256 + Thread()) / sharers % 512);
#pragma nounroll
  for (int i = 0; i < 8; ++i) Locked(reinterpret_cast<int*>(lock), lock + 1, in[Thread() + i]);
}

KERNEL(few_share) { Add(in, out, 4); }
KERNEL(warp_shares) { Add(in, out, 32); }
