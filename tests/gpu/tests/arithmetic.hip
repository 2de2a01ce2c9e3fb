// Each case as a kernel with a lane for each input, and as one whose values are all scalar.
#include "tests/gpu/tests/device.h"

namespace ptxd::test_gpu::cases {

template <Case kCase>
[[gnu::always_inline]] void Apply(const u64* in, u64* out, u32 i) {
  out[i] = kCase(in[3 * i], in[3 * i + 1], in[3 * i + 2]);
}

#define PTXD_KERNELS(name, T, ...)                                                             \
  KERNEL vector_##name##_##T(const u64* in, u64* out) { Apply<name##_##T>(in, out, Index()); } \
  KERNEL scalar_##name##_##T(const u64* __restrict in, u64* __restrict out) {                  \
    Apply<name##_##T>(in, out, Block());                                                       \
  }
PTXD_EXACT_CASES(PTXD_KERNELS)

#define PTXD_LIBRARY_KERNEL(name, T, ...)                             \
  extern "C" T __ocml_##name##_##T(T);                                \
  KERNEL library_##name##_##T(const u64* in, u64* out) {              \
    out[Index()] = Bits(__ocml_##name##_##T(As<T>(in[3 * Index()]))); \
  }
PTXD_LIBRARY_CASES(PTXD_LIBRARY_KERNEL)

template <int kChain, int kStep = 0>
[[gnu::always_inline]] u64 Chain(u64 a, u64 b, u64 c) {
  if constexpr (kStep == kChainLength) {
    return a ^ b ^ c;
  } else {
    constexpr Link kLink = LinkOf(kChain, kStep);
    Advance(kLink.function(a, b >> kLink.shift, c), a, b, c);
    return Chain<kChain, kStep + 1>(a, b, c);
  }
}

template <int kChain = 0>
[[gnu::always_inline]] void ApplyChain(const u64* in, u64* out, int chain) {
  if (chain == kChain) return Apply<Chain<kChain>>(in, out, Index());
  if constexpr (kChain + 1 < kChains) ApplyChain<kChain + 1>(in, out, chain);
}

KERNEL chains(const u64* in, u64* out, int chain) { ApplyChain(in, out, chain); }

}  // namespace ptxd::test_gpu::cases
