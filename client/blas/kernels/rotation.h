// Makes Givens rotations, with the reference BLAS's conventions. It runs where its arguments are,
// on the host or in a kernel.
#pragma once

#include "client/blas/kernels/arguments.h"

namespace ptxd::blas {

template <typename R>
R Hypot(R a, R b) {
  const R larger = Max(Abs(a), Abs(b));
  const R smaller = Min(Abs(a), Abs(b));
  if (larger == 0 || __builtin_isnan(a + b)) return Abs(a) + Abs(b);
  return larger * Sqrt(1 + (smaller / larger) * (smaller / larger));
}

// A real rotation leaves in `b` one number from which it can be rebuilt.
template <typename T>
void MakeGivens(const RotationArguments& p) {
  using R = Real<T>;
  const T a = Load<T>(p.types[0], p.data[0]);
  const T b = Load<T>(p.types[1], p.data[1]);
  const R size_a = Hypot(Re(a), Im(a));
  const R size_b = Hypot(Re(b), Im(b));
  const R length = Hypot(size_a, size_b);
  T r = a;
  R c = 1;
  T s = {};
  if constexpr (kIsComplex<T>) {
    if (size_b != 0) {
      const T phase = size_a == 0 ? Make<T>(1) : T{a.re / size_a, a.im / size_a};
      r = length * phase;
      c = size_a / length;
      s = phase * T{b.re / length, -b.im / length};
    }
  } else {
    if (size_b != 0) {
      r = (size_a > size_b ? a : b) < 0 ? -length : length;
      c = a / r;
      s = b / r;
    }
    Store<T>(p.types[1], p.data[1], size_b == 0 || size_a > size_b ? s : c != 0 ? 1 / c : 1);
  }
  Store(p.types[0], p.data[0], r);
  Store(p.types[2], p.data[2], Make<T>(c));
  Store(p.types[3], p.data[3], s);
}

// Brings a weight between 4096^-2 and 4096^2, and returns what its row is to be multiplied by.
template <typename R>
R Rescale(R& weight) {
  constexpr R kStep = 4096;
  R factor = 1;
  if (weight == 0 || __builtin_isinf(weight)) return factor;
  while (Abs(weight) <= 1 / (kStep * kStep)) {
    weight *= kStep * kStep;
    factor /= kStep;
  }
  while (Abs(weight) >= kStep * kStep) {
    weight /= kStep * kStep;
    factor *= kStep;
  }
  return factor;
}

// The flag says which elements of H are implied, and those are not stored: all (-2), none (-1), the
// diagonal (0) or the others (1).
template <typename R>
void MakeModifiedGivens(const RotationArguments& p) {
  R d1 = Load<R>(p.types[0], p.data[0]);
  R d2 = Load<R>(p.types[1], p.data[1]);
  R x = Load<R>(p.types[2], p.data[2]);
  const R y = Load<R>(p.types[3], p.data[3]);
  const auto put = [&](int index, R value) {
    const int size = p.types[4] == CUDA_R_16F || p.types[4] == CUDA_R_16BF ? 2 : sizeof(R);
    Store(p.types[4], p.data[4] + index * size, value);
  };
  if (d1 >= 0 && d2 * y == 0) return put(0, -2);

  const bool first_leads = Abs(d1 * x * x) > Abs(d2 * y * y);
  R h11 = first_leads ? 1 : d1 * x / (d2 * y);
  R h12 = first_leads ? d2 * y / (d1 * x) : 1;
  R h21 = first_leads ? -y / x : -1;
  R h22 = first_leads ? 1 : x / y;
  R flag = first_leads ? 0 : 1;
  const R determinant = h11 * h22 - h12 * h21;
  if (d1 < 0 || (first_leads ? determinant <= 0 : d2 < 0)) {
    flag = -1;
    h11 = h12 = h21 = h22 = d1 = d2 = x = 0;
  } else {
    const R other = first_leads ? d2 : d1;
    d1 = (first_leads ? d1 : d2) / determinant;
    d2 = other / determinant;
    const R top = Rescale(d1);
    const R bottom = Rescale(d2);
    if (top != 1 || bottom != 1) flag = -1;
    x = (first_leads ? x : y) * determinant * top;
    h11 *= top;
    h12 *= top;
    h21 *= bottom;
    h22 *= bottom;
  }
  Store(p.types[0], p.data[0], d1);
  Store(p.types[1], p.data[1], d2);
  Store(p.types[2], p.data[2], x);
  put(0, flag);
  if (flag != 0) put(1, h11), put(4, h22);
  if (flag != 1) put(2, h21), put(3, h12);
}

template <typename T>
void MakeRotation(const RotationArguments& p, Place /*block*/ = {}) {
  if constexpr (!kIsComplex<T>) {
    if (p.modified) return MakeModifiedGivens<T>(p);
  }
  MakeGivens<T>(p);
}

}  // namespace ptxd::blas
