// Vector instructions, written as what one lane does:
//
//   isa.AddVector("v_add_f32", Lanewise([](float a, float b) { return a + b; }));
//
// The types of the lambda say how operands are read and written. EXEC, constants, source and output
// modifiers, op_sel, SDWA, DPP, rounding and denormals are dealt with around it.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>

#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/syntax.h"

namespace ptxd::test_gpu {

// Beside integers, Half, float, double and bool (a bit of a lane mask), a source can be these.
struct LaneId {
  u32 value;
};
template <typename T>
struct Pair {
  T low;
  T high;
};
struct BfloatBits {
  u16 bits;
};

// A result that wraps to T, or with `clamp` saturates.
template <typename T>
struct Exact {
  i64 value;
};

// A result with a second one, a bit in a lane mask.
template <typename T>
struct WithCarry {
  T value;
  bool carry;
};

// A result that sets a bit in a lane mask if it has a bit in common with VectorOp::accepts.
struct Relation {
  u32 bits;
};

enum VectorFlags : u32 {
  kAccumulates = 1 << 0,  // The last source is the destination.
  kPacked = 1 << 1,       // Acts on each half of its operands.
  kMixed = 1 << 2,        // Each source is an f32 or either f16 of a register.
  kWritesHigh = 1 << 3,
  kKeepsHigh = 1 << 4,  // Even on CDNA, where the older 16-bit instructions clear it.
  kReadsVcc = 1 << 5,   // The last source is VCC, and is not printed.
  kWritesExec = 1 << 6,
  kOnce = 1 << 7,     // A scalar instruction: one result whatever EXEC is.
  kFlushes = 1 << 8,  // Has no f32 denormals in any mode.
  kRoundsToNearest = 1 << 9,
  kRoundsToZero = 1 << 10,
  kRoundsByBothFields = 1 << 11,  // The manuals do not say which field applies: they must agree.
  kNeverFlushes = 1 << 12,
  kClearsHigh = 1 << 13,    // Although it has three sources.
  kFlushesEarly = 1 << 14,  // Even a result that would round up to a normal f32.
};

// The lanes of an operand: u64 for a 64-bit format and else u32.
union Lanes {
  u32 narrow[kMaxLanes];
  u64 wide[kMaxLanes];
};

struct VectorOp {
  // Returns the carries.
  u64 (*compute)(const void* const* sources, Lanes& result, int lanes, bool clamp);
  int arity;
  std::array<Format, 4> sources;
  Format result;
  bool has_carry;
  bool saturates;
  u32 flags;
  u32 accepts = 0;

  VectorOp With(u32 more_flags) const {
    VectorOp op = *this;
    op.flags |= more_flags;
    return op;
  }
};

Action BindVector(const Target& target, const VectorOp& op, Syntax& syntax);
// The two halves of a VOPD instruction.
Action BindDual(const Isa& isa, Syntax& first, Syntax& second);

template <typename T>
inline constexpr Format kFormatOf = sizeof(T) == 2   ? Format::kB16
                                    : sizeof(T) == 8 ? Format::kB64
                                                     : Format::kB32;
template <>
inline constexpr Format kFormatOf<i64> = Format::kI64;
template <>
inline constexpr Format kFormatOf<Half> = Format::kF16;
template <>
inline constexpr Format kFormatOf<float> = Format::kF32;
template <>
inline constexpr Format kFormatOf<double> = Format::kF64;
template <>
inline constexpr Format kFormatOf<Pair<i16>> = Format::kB16Pair;
template <>
inline constexpr Format kFormatOf<Pair<u16>> = Format::kB16Pair;
template <>
inline constexpr Format kFormatOf<Pair<Half>> = Format::kF16Pair;
template <>
inline constexpr Format kFormatOf<Pair<BfloatBits>> = Format::kBf16Pair;
template <>
inline constexpr Format kFormatOf<bool> = Format::kMask;
template <>
inline constexpr Format kFormatOf<Relation> = Format::kMask;
template <>
inline constexpr Format kFormatOf<LaneId> = Format::kLane;

namespace internal {

template <typename T>
using Storage = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <typename T>
struct Result {
  using Stored = T;
  static constexpr bool kCarries = false;
  static constexpr bool kSaturates = false;
  static T Value(T value, bool) { return value; }
};

template <typename T>
struct Result<Exact<T>> : Result<T> {
  static constexpr bool kSaturates = true;
  static T Value(Exact<T> exact, bool clamp) {
    using Limits = std::numeric_limits<T>;
    return clamp ? std::clamp<i64>(exact.value, Limits::min(), Limits::max()) : exact.value;
  }
};

template <typename T>
struct Result<WithCarry<T>> : Result<T> {
  static constexpr bool kCarries = true;
  static auto Value(WithCarry<T> both, bool clamp) { return Result<T>::Value(both.value, clamp); }
};

template <typename Function, typename R, typename... Sources, size_t... kIndex>
VectorOp Describe(R (Function::*)(Sources...) const, std::index_sequence<kIndex...>, u32 flags) {
  using Stored = typename Result<R>::Stored;
  const auto compute = [](const void* const* sources, Lanes& result, int lanes, bool clamp) {
    const void* const in[] = {sources[kIndex]...};
    auto* __restrict out = reinterpret_cast<Storage<Stored>*>(&result);
    u64 carries = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      const R value =
          Function()(FromBits<Sources>(static_cast<const Storage<Sources>*>(in[kIndex])[lane])...);
      out[lane] = ToBits(Result<R>::Value(value, clamp));
      if constexpr (Result<R>::kCarries) carries |= u64{value.carry} << lane;
    }
    return carries;
  };
  return {compute,
          sizeof...(Sources),
          {kFormatOf<Sources>...},
          kFormatOf<Stored>,
          Result<R>::kCarries,
          Result<R>::kSaturates,
          flags};
}

template <typename Function, typename R, typename... Sources>
auto IndicesOf(R (Function::*)(Sources...) const) {
  return std::index_sequence_for<Sources...>();
}

}  // namespace internal

// `Function` is a lambda without captures. It also runs for idle lanes, on garbage.
template <typename Function>
VectorOp Lanewise(Function, u32 flags = 0) {
  return internal::Describe(&Function::operator(), internal::IndicesOf(&Function::operator()),
                            flags);
}

}  // namespace ptxd::test_gpu
