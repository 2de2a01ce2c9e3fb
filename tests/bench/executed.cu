// Compiles as CUDA and as HIP, with neither's headers. Each kernel runs 16 blocks of 256 threads.
#define DEVICE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))
#define KERNEL(name)                                                                            \
  extern "C" __attribute__((global, launch_bounds(256))) void name(const float* in, float* out, \
                                                                   int n)

#ifdef __AMDGCN__
DEVICE int Thread() { return __builtin_amdgcn_workitem_id_x(); }
DEVICE int Block() { return __builtin_amdgcn_workgroup_id_x(); }
DEVICE void Sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
DEVICE float Exchange(float value, int bits) {
  const int lane = __builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0));
  return __builtin_bit_cast(
      float, __builtin_amdgcn_ds_bpermute((lane ^ bits) * 4, __builtin_bit_cast(int, value)));
}
#else
DEVICE int Thread() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE int Block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE void Sync() { __syncthreads(); }
DEVICE float Exchange(float value, int bits) {
  return __nvvm_shfl_sync_bfly_f32(-1, value, bits, 31);
}
#endif

constexpr int kThreads = 16 * 256;
DEVICE int Index() { return Block() * 256 + Thread(); }

KERNEL(axpy) {
  for (int i = Index(); i < n; i += kThreads) out[i] += 3 * in[i];
}

KERNEL(stencil) {
  for (int i = Index() + 128; i < n - 128; i += kThreads) {
    out[i] = in[i - 128] + in[i - 1] - 4 * in[i] + in[i + 1] + in[i + 128];
  }
}

KERNEL(reduce) {
  SHARED float sums[8];
  float sum = 0;
  for (int i = Index(); i < n; i += kThreads) sum += in[i];
  for (int bits = 16; bits > 0; bits /= 2) sum += Exchange(sum, bits);
  if (Thread() % 32 == 0) sums[Thread() / 32] = sum;
  Sync();
  if (Thread() != 0) return;
  for (int i = 1; i < 8; ++i) sum += sums[i];
  out[Block()] = sum;
}

KERNEL(product) {
  SHARED float a[16][16];
  SHARED float b[16][16];
  const int x = Thread() % 16, y = Thread() / 16;
  const int row = Block() / 4 * 16 + y, column = Block() % 4 * 16 + x, depth = n / 64;
  float sum = 0;
  for (int start = 0; start < depth; start += 16) {
    a[y][x] = in[row * depth + start + x];
    b[y][x] = in[(start + y) * 64 + column];
    Sync();
    for (int k = 0; k < 16; ++k) sum += a[y][k] * b[k][x];
    Sync();
  }
  out[row * 64 + column] = sum;
}

KERNEL(histogram) {
  SHARED int counts[256];
  counts[Thread()] = 0;
  Sync();
  for (int i = Index(); i < n; i += kThreads) {
    __atomic_fetch_add(&counts[static_cast<int>(in[i]) & 255], 1, __ATOMIC_RELAXED);
  }
  Sync();
  out[Index()] = counts[Thread()];
}

KERNEL(collatz) {
  int steps = 0;
  for (unsigned value = Index() % n + 1; value != 1; ++steps) {
    value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  }
  out[Index()] = steps;
}
