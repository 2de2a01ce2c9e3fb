// PTX's fundamental and packed types.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxd::ptx {

// Enumerator, spelling, bits, and the first letter of the class: predicate, bits, unsigned, signed
// or float. Types under 8 bits occur only as modifiers, never as the type of an operand.
#define PTXD_PTX_TYPES(X)       \
  X(kPred, "pred", 1, 'p')      \
  X(kB1, "b1", 1, 'b')          \
  X(kB8, "b8", 8, 'b')          \
  X(kB16, "b16", 16, 'b')       \
  X(kB32, "b32", 32, 'b')       \
  X(kB64, "b64", 64, 'b')       \
  X(kB128, "b128", 128, 'b')    \
  X(kU2, "u2", 2, 'u')          \
  X(kU4, "u4", 4, 'u')          \
  X(kU8, "u8", 8, 'u')          \
  X(kU16, "u16", 16, 'u')       \
  X(kU32, "u32", 32, 'u')       \
  X(kU64, "u64", 64, 'u')       \
  X(kU16x2, "u16x2", 32, 'u')   \
  X(kS2, "s2", 2, 's')          \
  X(kS4, "s4", 4, 's')          \
  X(kS8, "s8", 8, 's')          \
  X(kS16, "s16", 16, 's')       \
  X(kS32, "s32", 32, 's')       \
  X(kS64, "s64", 64, 's')       \
  X(kS16x2, "s16x2", 32, 's')   \
  X(kF16, "f16", 16, 'f')       \
  X(kF16x2, "f16x2", 32, 'f')   \
  X(kBf16, "bf16", 16, 'f')     \
  X(kBf16x2, "bf16x2", 32, 'f') \
  X(kTf32, "tf32", 32, 'f')     \
  X(kF32, "f32", 32, 'f')       \
  X(kF32x2, "f32x2", 64, 'f')   \
  X(kF64, "f64", 64, 'f')       \
  X(kE4m3, "e4m3", 8, 'f')      \
  X(kE5m2, "e5m2", 8, 'f')      \
  X(kE4m3x2, "e4m3x2", 16, 'f') \
  X(kE5m2x2, "e5m2x2", 16, 'f') \
  X(kE2m1x2, "e2m1x2", 8, 'f')  \
  X(kE2m3x2, "e2m3x2", 16, 'f') \
  X(kE3m2x2, "e3m2x2", 16, 'f') \
  X(kUe8m0x2, "ue8m0x2", 16, 'f')

enum class Type : uint8_t {
#define PTXD_TYPE(enumerator, name, bits, kind) enumerator,
  PTXD_PTX_TYPES(PTXD_TYPE)
#undef PTXD_TYPE
};

struct TypeTraits {
  std::string_view name;
  unsigned bits;
  char kind;
};

inline constexpr std::array kTypeTraits = {
#define PTXD_TYPE(enumerator, name, bits, kind) TypeTraits{name, bits, kind},
    PTXD_PTX_TYPES(PTXD_TYPE)
#undef PTXD_TYPE
};

constexpr const TypeTraits& Traits(Type type) { return kTypeTraits[static_cast<size_t>(type)]; }
constexpr std::string_view Name(Type type) { return Traits(type).name; }
// Of the whole value, for a packed type.
constexpr unsigned Bits(Type type) { return Traits(type).bits; }
constexpr bool IsSigned(Type type) { return Traits(type).kind == 's'; }
constexpr bool IsUnsigned(Type type) { return Traits(type).kind == 'u'; }
constexpr bool IsUntyped(Type type) { return Traits(type).kind == 'b'; }
constexpr bool IsFloat(Type type) { return Traits(type).kind == 'f'; }
constexpr bool IsPacked(Type type) { return Name(type).ends_with("x2"); }

// From a name without its dot.
constexpr std::optional<Type> FindType(std::string_view name) {
  for (size_t i = 0; i < kTypeTraits.size(); ++i) {
    if (kTypeTraits[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

}  // namespace ptxd::ptx
