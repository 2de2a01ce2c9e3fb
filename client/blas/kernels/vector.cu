// Level 1.
#include "client/blas/kernels/rotation.h"

namespace ptxd::blas {

template <typename T>
void UpdateVectors(const UpdateArguments& p, Place block) {
  // A rotation is (x, y) = (h11 x + h12 y, h21 x + h22 y).
  const T first = p.factors[0].Read<T>();
  T h11 = Make<T>(Re(first));
  T h22 = h11;
  T h12 = p.factors[1].Read<T>();
  T h21 = T{} - Conjugate(h12);
  if (p.update == Update::kAxpy && first == T{}) return;
  if (p.update == Update::kRotm) {
    const auto flag = Re(first);
    if (flag == -2) return;
    h11 = flag == 0 ? Make<T>(1) : p.factors[1].Read<T>();
    h21 = flag > 0 ? Make<T>(-1) : p.factors[2].Read<T>();
    h12 = flag > 0 ? Make<T>(1) : p.factors[3].Read<T>();
    h22 = flag == 0 ? Make<T>(1) : p.factors[4].Read<T>();
  }
  char* xs = p.x.Member(0);
  char* ys = p.y.Member(0);
#pragma nounroll
  for (int64_t i = block.x * kThreads + Thread(); i < p.n; i += p.threads) {
    const T x = p.x.Read<T>(xs, i);
    const T y = p.update == Update::kScal ? T{} : p.y.Read<T>(ys, i);
    if (p.update != Update::kAxpy) {
      p.x.Write(xs, i, 0,
                p.update == Update::kScal ? Scale(first, x) : Scale(h11, x) + Scale(h12, y));
    }
    if (p.update != Update::kScal) {
      p.y.Write(ys, i, 0,
                p.update == Update::kAxpy ? Scale(first, x) + y : Scale(h21, x) + Scale(h22, y));
    }
  }
}

template <typename Bits>
void MoveAs(const UpdateArguments& p, Place block) {
#pragma nounroll
  for (int64_t i = block.x * kThreads + Thread(); i < p.n; i += p.threads) {
    char* x = p.x.Member(0) + p.x.At(i, 0);
    char* y = p.y.Member(0) + p.y.At(i, 0);
    const Bits bits = Get<Bits>(x);
    if (p.update == Update::kSwap) Set(x, Get<Bits>(y));
    Set(y, bits);
  }
}

// Copies and swaps keep every bit.
inline void Move(const UpdateArguments& p, Place block) {
  if (p.element_size == 1) MoveAs<uint8_t>(p, block);
  if (p.element_size == 2) MoveAs<uint16_t>(p, block);
  if (p.element_size == 4) MoveAs<uint32_t>(p, block);
  if (p.element_size == 8) MoveAs<Complex<uint32_t>>(p, block);
  if (p.element_size == 16) MoveAs<Complex<uint64_t>>(p, block);
}

// A dot product has its real and imaginary parts in `first` and `second`. A search has its best key
// in `first`. A norm has Blue's three sums of squares, of the middling, small and large elements,
// the last two scaled so that they neither underflow nor overflow.
template <typename R>
struct Partial {
  R first;
  R second;
  R third;
  int64_t index;
};

template <typename R>
struct Norm {
  static constexpr bool kIsFloat = sizeof(R) == 4;
  static constexpr R kSmall = kIsFloat ? 0x1p-63 : 0x1p-511;
  static constexpr R kLarge = kIsFloat ? 0x1p40 : 0x1p486;
  static constexpr R kUp = kIsFloat ? 0x1p100 : 0x1p600;
  static constexpr R kDown = kIsFloat ? 0x1p-88 : 0x1p-538;

  static void Add(Partial<R>& sums, R x) {
    const bool large = Abs(x) > kLarge;
    const bool small = Abs(x) < kSmall;
    x *= large ? kDown : small ? kUp : 1;
    sums.first += large || small ? 0 : x * x;
    sums.second += small ? x * x : 0;
    sums.third += large ? x * x : 0;
  }

  static R Of(const Partial<R>& sums) {
    if (sums.third > 0) return Sqrt(sums.third + sums.first * kDown * kDown) * (1 / kDown);
    return Hypot(Sqrt(sums.first), Sqrt(sums.second) * (1 / kUp));
  }
};

inline bool IsSearch(Reduction reduction) {
  return reduction == Reduction::kIamax || reduction == Reduction::kIamin;
}

template <typename R>
Partial<R> Merge(Reduction reduction, Partial<R> a, Partial<R> b) {
  if (!IsSearch(reduction)) return {a.first + b.first, a.second + b.second, a.third + b.third, 0};
  const bool better = b.first > a.first || (b.first == a.first && b.index < a.index);
  return {better ? b.first : a.first, 0, 0, better ? b.index : a.index};
}

template <typename T>
Partial<Real<T>> PartialOf(const ReduceArguments& p, int64_t i) {
  using R = Real<T>;
  if (p.partials_in != nullptr) {
    const char* at = p.partials_in + i * kPartialSize;
    return {Get<R>(at), Get<R>(at + 8), Get<R>(at + 16), Get<int64_t>(at + 24)};
  }
  const T x = p.x.Read<T>(p.x.Member(0), i);
  const R magnitude = Abs(Re(x)) + Abs(Im(x));
  Partial<R> partial = {magnitude, 0, 0, i + 1};
  if (p.reduction == Reduction::kDot) {
    const T product = x * p.y.Read<T>(p.y.Member(0), i);
    partial.first = Re(product);
    partial.second = Im(product);
  } else if (p.reduction == Reduction::kNrm2) {
    partial.first = 0;
    Norm<R>::Add(partial, Re(x));
    if (kIsComplex<T>) Norm<R>::Add(partial, Im(x));
  } else if (IsSearch(p.reduction)) {
    partial.first = __builtin_isnan(magnitude)         ? -std::numeric_limits<R>::infinity()
                    : p.reduction == Reduction::kIamin ? -magnitude
                                                       : magnitude;
  }
  return partial;
}

template <typename T>
void Reduce(const ReduceArguments& p, Place block) {
  using R = Real<T>;
  PTXD_SHARED Partial<R> partials[kThreads];
  Partial<R> own = {IsSearch(p.reduction) ? -std::numeric_limits<R>::infinity() : 0, 0, 0,
                    INT64_MAX};
#pragma nounroll
  for (int64_t i = block.x * kThreads + Thread(); i < p.n; i += p.threads) {
    own = Merge(p.reduction, own, PartialOf<T>(p, i));
  }
#pragma nounroll
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (Thread() >= half && Thread() < 2 * half) partials[Thread()] = own;
    Barrier();
    if (Thread() < half) own = Merge(p.reduction, own, partials[Thread() + half]);
  }
  if (Thread() != 0) return;

  if (p.partials_out != nullptr) {
    char* at = p.partials_out + block.x * kPartialSize;
    Set(at, own.first);
    Set(at + 8, own.second);
    Set(at + 16, own.third);
    Set(at + 24, own.index);
  } else if (IsSearch(p.reduction)) {
    const int64_t index = p.n > 0 ? own.index : 0;
    p.wide_index ? Set(p.result, index) : Set<int32_t>(p.result, index);
  } else {
    Store(p.result_type, p.result,
          p.reduction == Reduction::kNrm2 ? Make<T>(Norm<R>::Of(own))
                                          : Make<T>(own.first, own.second));
  }
}

PTXD_KERNEL(move, kThreads, UpdateArguments, Move)
PTXD_KERNELS(update, kThreads, UpdateArguments, UpdateVectors)
PTXD_KERNELS(reduce, kThreads, ReduceArguments, Reduce)
PTXD_KERNELS(rotation, 32, RotationArguments, MakeRotation)

}  // namespace ptxd::blas
