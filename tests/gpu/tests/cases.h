// Arithmetic that Clang compiles twice: for the GPU, and for the host as the reference.
#pragma once

#include <stdint.h>

namespace ptxd::test_gpu::cases {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;
using u8x4 __attribute__((ext_vector_type(4))) = u8;
using u16x2 __attribute__((ext_vector_type(2))) = u16;
using i16x2 __attribute__((ext_vector_type(2))) = i16;
using f16x2 __attribute__((ext_vector_type(2))) = f16;
using f32x2 __attribute__((ext_vector_type(2))) = f32;

template <typename T>
T As(u64 bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// All NaNs give the same bits.
template <typename T>
u64 Bits(T value) {
  if constexpr (__is_same(T, f16x2) || __is_same(T, f32x2)) {
    return Bits(value.x) | Bits(value.y) << 4 * sizeof value;
  } else {
    u64 bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    if constexpr (__is_floating_point(T)) return __builtin_isnan(value) ? 0x7e57 : bits;
    return bits;
  }
}

template <typename T>
T Min(T a, T b) {
  return __builtin_elementwise_min(a, b);
}

template <typename T>
T Max(T a, T b) {
  return __builtin_elementwise_max(a, b);
}

template <typename T>
T Abs(T a) {
  return __builtin_elementwise_abs(a);
}

template <typename T>
T Fma(T a, T b, T c) {
#ifndef __AMDGCN__
  // The host would round to f32 first.
  if constexpr (__is_same(T, f16x2)) return {Fma(a.x, b.x, c.x), Fma(a.y, b.y, c.y)};
  if constexpr (__is_same(T, f16)) return __builtin_fma(a, b, c);
#endif
  return __builtin_elementwise_fma(a, b, c);
}

template <typename T>
u32 Relations(T a, T b) {
  return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a != b) << 3 | !(a >= b) << 4 | !(a > b) << 5;
}

template <typename T>
u32 Classes(T a) {
  return __builtin_isnan(a) | __builtin_isfinite(a) << 1 | __builtin_isnormal(a) << 2 |
         __builtin_isfpclass(a, 0x10 | 0x40) << 3 | __builtin_isfpclass(a, 0x4 | 0x80) << 4;
}

template <typename To, typename T>
To Truncated(T a, f64 low, f64 high) {
  return a > low && a < high ? static_cast<To>(a) : 7;
}

inline u32 Overflows(i32 a, i32 b) {
  i32 s = 0;
  u32 u = 0;
  return __builtin_add_overflow(a, b, &s) | __builtin_sub_overflow(a, b, &s) << 1 |
         __builtin_mul_overflow(a, b, &s) << 2 |
         __builtin_add_overflow(static_cast<u32>(a), static_cast<u32>(b), &u) << 3;
}

inline u32 Diverging(u32 a, u32 b) {
  for (u32 i = a % 13; i != 0 && b % 7 != 0; --i) b = b & 1 ? 3 * b + 1 : b / 2 + i;
  return b;
}

}  // namespace ptxd::test_gpu::cases

// X(name, type of a, b and c, expression). Signed integers wrap.
// clang-format off
#define PTXD_INTEGER_CASES(X, T) \
  X(add, T, T(a + b - c)) \
  X(mad, T, T(a * b + c)) \
  X(logic, T, T((a & b) | (~a & c)) ^ T(~(b ^ c))) \
  X(shift, T, T((a << (b & (8 * sizeof a - 1))) + (a >> (c & (8 * sizeof a - 1))))) \
  X(divide, T, b == 0 || b == T(-1) ? c : T(a / b + a % b * 3)) \
  X(by_constant, T, T(a / 7 + b % 100)) \
  X(extremes, T, T(Min<T>(Min(a, b), c) - Max<T>(Max(a, b), c) + Min<T>(Max<T>(a, 3), 99))) \
  X(compare, T, Relations(a, b) | Relations(c, T(1000)) << 8) \
  X(field, T, T(T(a << 3) >> 6 ^ (b >> 2 & 31))) \
  X(to_f32, T, f32(a)) \
  X(to_f64, T, f64(a))

#define PTXD_PACKED_CASES(X, T) \
  X(mad, T, a * b + c.yx) \
  X(shift, T, (a << (b & 15)) - (a >> (c & 15))) \
  X(extremes, T, Min(a, b.yx) + Max(a.xx, c) + 5) \
  X(saturate, T, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c))

#define PTXD_FLOAT_CASES(X, T) \
  X(add, T, T(T(a + b) - c)) \
  X(multiply, T, T(T(-a * Abs(b)) * T(10))) \
  X(fma, T, Fma<T>(Fma<T>(a, b, -c), T(0.15625), b)) \
  X(divide, T, T(a / b)) \
  X(extremes, T, T(Max<T>(Min(a, b), Min<T>(Max<T>(c, -2), 4)) + T(0))) \
  X(clamp, T, T(Min<T>(Max<T>(T(a * b), 0), 1) + T(0))) \
  X(floor, T, T(__builtin_elementwise_floor(a) - __builtin_elementwise_ceil(b))) \
  X(rint, T, T(__builtin_elementwise_rint(a) - __builtin_elementwise_trunc(b))) \
  X(sign, T, __builtin_isnan(b) ? a : __builtin_elementwise_copysign(a, b)) \
  X(compare, T, Relations(a, b) | Classes(c) << 8) \
  X(to_i32, T, Truncated<i32>(a, -0x1p31, 0x1p31) + Truncated<u32>(b, -1, 0x1p32)) \
  X(to_i64, T, Truncated<i64>(a, -0x1p63, 0x1p63) + Truncated<u64>(b, -1, 0x1p64))

#define PTXD_EXACT_CASES(X) \
  PTXD_INTEGER_CASES(X, u8) \
  PTXD_INTEGER_CASES(X, i16) \
  PTXD_INTEGER_CASES(X, u16) \
  PTXD_INTEGER_CASES(X, i32) \
  PTXD_INTEGER_CASES(X, u32) \
  PTXD_INTEGER_CASES(X, i64) \
  PTXD_INTEGER_CASES(X, u64) \
  PTXD_PACKED_CASES(X, u16x2) \
  PTXD_PACKED_CASES(X, i16x2) \
  PTXD_FLOAT_CASES(X, f16) \
  PTXD_FLOAT_CASES(X, f32) \
  PTXD_FLOAT_CASES(X, f64) \
  X(bytes, u8x4, a.wzyx + b * c.yyxz + (a >> 3)) \
  X(gather, u8x4, (u8x4{a.z, b.x, 0, c.w})) \
  X(dot, u8x4, u32(a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w + c.x)) \
  X(count, u32, __builtin_popcount(a) + __builtin_clzg(b, 32) * 64 + __builtin_ctzg(c, 32) * 4096) \
  X(count, u64, __builtin_popcountg(a) + __builtin_clzg(b, 64) * 64 + __builtin_ctzg(c, 64) * 4096) \
  X(reverse, u32, __builtin_bitreverse32(a) ^ __builtin_bswap32(b) ^ __builtin_rotateleft32(a, c)) \
  X(reverse, u64, __builtin_bitreverse64(a) ^ __builtin_bswap64(b) ^ __builtin_rotateleft64(a, c)) \
  X(mask, u32, (a >> b % 32 & ((1U << c % 32) - 1)) + (((1U << b % 32) - 1) << c % 32)) \
  X(narrow_mad, u32, (a & 0xffffff) * (b >> 8) + c + u32((i32(a) >> 9) * (i32(c) >> 8))) \
  X(wide_mad, u64, u64(u32(a)) * u32(b) + u64(i64(i32(b)) * i32(c)) + c) \
  X(high, u64, u64(static_cast<unsigned __int128>(a) * b >> 64)) \
  X(high, i64, i64(static_cast<__int128>(a) * b >> 64)) \
  X(saturate, i32, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c)) \
  X(saturate, u32, __builtin_elementwise_add_sat(a, b) ^ __builtin_elementwise_sub_sat(a, c)) \
  X(overflow, i32, Overflows(a, b)) \
  X(distance, u32, Max(a, b) - Min(a, b) + c) \
  X(loop, u32, Diverging(a, b)) \
  X(to_f16, i16, f16(a)) \
  X(to_f16, f32, f16(a)) \
  X(to_f16, f64, f16(a)) \
  X(to_f32, f64, f32(a)) \
  X(to_f64, f32, f64(a)) \
  X(mixed, f16x2, Fma<f32>(a.x, -b.y, f32(c.x) * 3)) \
  X(mixed_half, f16x2, (f16x2{c.y, f16(Fma<f32>(a.y, b.x, c.x))})) \
  X(fma, f16x2, Fma<f16x2>(a, -b.yx, c) * f16(2)) \
  X(fma, f32x2, Fma<f32x2>(a, -b.yx, c) * 2.0F + a.xx) \
  X(sqrt, f32, __builtin_sqrtf(a)) \
  X(sqrt, f64, __builtin_sqrt(a)) \
  X(near_ties, u64, (1 + f64(a % 4) * 0x1p-52) / (1 - f64(b % 8) * 0x1p-53)) \
  X(ldexp, f32, __builtin_ldexpf(a, i32(Bits(b) % 600) - 300)) \
  X(ldexp, f64, __builtin_ldexp(a, i32(Bits(b) % 4400) - 2200))

// X(function, type, libm's name, units in the last place that ROCm's library may be off by).
#define PTXD_LIBRARY_CASES(X) \
  X(sin, f32, sinf, 4) X(cos, f32, cosf, 4) X(exp, f32, expf, 3) X(log, f32, logf, 3) \
  X(tanh, f32, tanhf, 5) X(rsqrt, f32, 1 / sqrtf, 3) X(cbrt, f32, cbrtf, 3) \
  X(sin, f64, sin, 4) X(exp, f64, exp, 3) X(log, f64, log, 3) X(rsqrt, f64, 1 / sqrt, 3) \
  X(atan, f64, atan, 5)
// clang-format on

namespace ptxd::test_gpu::cases {

#define PTXD_DEFINE(name, T, ...)                                      \
  [[gnu::always_inline]] inline u64 name##_##T(u64 x, u64 y, u64 z) {  \
    [[maybe_unused]] const T a = As<T>(x), b = As<T>(y), c = As<T>(z); \
    return Bits(__VA_ARGS__);                                          \
  }
PTXD_EXACT_CASES(PTXD_DEFINE)
#undef PTXD_DEFINE

using Case = u64 (*)(u64, u64, u64);

#define PTXD_NAME(name, T, ...) name##_##T,
inline constexpr Case kCases[] = {PTXD_EXACT_CASES(PTXD_NAME)};
#undef PTXD_NAME

// Chains of seeded cases, in which the compiler fuses and packs instructions across cases.
inline constexpr int kChains = 8;
inline constexpr int kChainLength = 16;

struct Link {
  Case function;
  int shift;
};

constexpr Link LinkOf(int chain, int step) {
  u64 seed = (chain * kChainLength + step + 1) * 0x9e3779b97f4a7c15;
  seed = (seed ^ seed >> 31) * 0xbf58476d1ce4e5b9 >> 32;
  return {kCases[seed / 4 % (sizeof kCases / sizeof(Case))], static_cast<int>(seed % 4 * 8)};
}

inline void Advance(u64 result, u64& a, u64& b, u64& c) {
  const u64 next = a + result;
  a = b;
  b = c ^ result << 16;
  c = next;
}

inline u64 RunChain(int chain, u64 a, u64 b, u64 c) {
  for (int step = 0; step < kChainLength; ++step) {
    const Link link = LinkOf(chain, step);
    Advance(link.function(a, b >> link.shift, c), a, b, c);
  }
  return a ^ b ^ c;
}

}  // namespace ptxd::test_gpu::cases
