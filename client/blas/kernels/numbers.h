// The numbers that kernels compute with, and their forms in memory. The host shares this.
#pragma once

#include <cstdint>
#include <type_traits>

#include "client/blas/types.h"

// Saying that an address is global spares the GPU a look at its window.
#ifdef __CUDA_ARCH__
#define PTXD_GLOBAL __attribute__((address_space(1)))
#else
#define PTXD_GLOBAL
#endif

namespace ptxd::blas {

enum class BFloat : uint16_t {};

template <typename R>
struct Complex {
  R re;
  R im;

  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(R a, Complex b) { return {a * b.re, a * b.im}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

template <typename T>
inline constexpr bool kIsComplex = false;
template <typename R>
inline constexpr bool kIsComplex<Complex<R>> = true;

template <typename T>
auto Re(T x) {
  if constexpr (kIsComplex<T>) {
    return x.re;
  } else {
    return x;
  }
}

template <typename T>
using Real = decltype(Re(T{}));

template <typename T>
Real<T> Im(T x) {
  if constexpr (kIsComplex<T>) return x.im;
  return 0;
}

template <typename T>
T Make(Real<T> re, Real<T> im = 0) {
  if constexpr (kIsComplex<T>) {
    return {re, im};
  } else {
    return re;
  }
}

template <typename T>
T Conjugate(T x, bool whether = true) {
  return Make<T>(Re(x), whether ? -Im(x) : Im(x));
}

template <typename T>
T Min(T a, T b) {
  return b < a ? b : a;
}

template <typename T>
T Max(T a, T b) {
  return b > a ? b : a;
}

inline float Abs(float x) { return __builtin_fabsf(x); }
inline double Abs(double x) { return __builtin_fabs(x); }
inline float Sqrt(float x) { return __builtin_sqrtf(x); }
inline double Sqrt(double x) { return __builtin_sqrt(x); }

// A real factor keeps an infinity in one part of `x` out of the other.
template <typename T>
T Scale(T factor, T x) {
  return Im(factor) == 0 ? Re(factor) * x : factor * x;
}

template <typename T>
T MultiplyAdd(T a, T b, T sum) {
  if constexpr (kIsComplex<T>) {
    return {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
  } else {
    return sum + a * b;
  }
}

// Smith's method, in which nothing is squared that could overflow.
template <typename T>
T Divide(T a, T b) {
  if constexpr (kIsComplex<T>) {
    if (Abs(b.re) < Abs(b.im)) {
      a = {a.im, -a.re};
      b = {b.im, -b.re};
    }
    const auto ratio = b.im / b.re;
    const auto divisor = b.re + b.im * ratio;
    return {(a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor};
  } else {
    return a / b;
  }
}

template <typename T, typename Stored>
T Widen(Stored x) {
  if constexpr (std::is_same_v<Stored, BFloat>) {
    return __builtin_bit_cast(float, static_cast<uint32_t>(x) << 16);
  } else {
    return Make<T>(Re(x), Im(x));
  }
}

inline BFloat ToBFloat(float x) {
  const auto bits = __builtin_bit_cast(uint32_t, x);
  return static_cast<BFloat>(__builtin_isnan(x) ? 0x7fff
                                                : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// To the nearest, with saturation.
template <typename Integer>
Integer ToInteger(float x) {
  constexpr int64_t kLimit = int64_t{1} << (8 * sizeof(Integer) - 1);
  x = __builtin_isnan(x) ? 0 : __builtin_rintf(x);
  return x >= kLimit ? kLimit - 1 : static_cast<Integer>(Max<float>(x, -kLimit));
}

template <typename T>
T Get(const char* address) {
  if constexpr (kIsComplex<T>) {
    return {Get<Real<T>>(address), Get<Real<T>>(address + sizeof(Real<T>))};
  } else {
    return *(const PTXD_GLOBAL T*)address;
  }
}

template <typename T>
void Set(char* address, T x) {
  if constexpr (kIsComplex<T>) {
    Set(address, x.re);
    Set(address + sizeof x.re, x.im);
  } else {
    *(PTXD_GLOBAL T*)address = x;
  }
}

inline bool IsComplex(cudaDataType type) { return type == CUDA_C_32F || type == CUDA_C_64F; }

// A float stands for any real type of up to 32 bits, and a complex number for its real type too.
// One kernel thus serves many combinations of types.
template <typename T>
T Load(cudaDataType type, const char* address) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == CUDA_R_32F) return Get<float>(address);
    if (type == CUDA_R_16F) return Get<_Float16>(address);
    if (type == CUDA_R_16BF) return Widen<float>(Get<BFloat>(address));
    return type == CUDA_R_8I ? Get<int8_t>(address) : Get<int32_t>(address);
  } else {
    return kIsComplex<T> && !IsComplex(type) ? Make<T>(Get<Real<T>>(address)) : Get<T>(address);
  }
}

template <typename T>
void Store(cudaDataType type, char* address, T x) {
  if constexpr (std::is_same_v<T, float>) {
    if (type == CUDA_R_32F) return Set(address, x);
    if (type == CUDA_R_16F) return Set(address, static_cast<_Float16>(x));
    if (type == CUDA_R_16BF) return Set(address, ToBFloat(x));
    return type == CUDA_R_8I ? Set(address, ToInteger<int8_t>(x))
                             : Set(address, ToInteger<int32_t>(x));
  } else {
    return kIsComplex<T> && !IsComplex(type) ? Set(address, Re(x)) : Set(address, x);
  }
}

}  // namespace ptxd::blas
