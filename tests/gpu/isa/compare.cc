#include <string>
#include <string_view>

#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

// A condition's place in these lists has a bit for each relation that it accepts.
constexpr u32 kLess = 1;
constexpr u32 kEqual = 2;
constexpr u32 kGreater = 4;
constexpr u32 kUnordered = 8;
constexpr const char* kIntegerConditions[] = {"f", "lt", "eq", "le", "gt", "ne", "ge", "t"};
constexpr const char* kFloatConditions[] = {"f", "lt",  "eq",  "le",  "gt",  "lg",  "ge",  "o",
                                            "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"};

void AddCondition(Isa& isa, const std::string& name, VectorOp op, u32 accepts) {
  op.accepts = accepts;
  isa.AddVector("v_cmp_" + name, op);
  isa.AddVector("v_cmpx_" + name, op.With(kWritesExec));
}

template <typename T>
VectorOp Relate() {
  return Lanewise([](T first, T second) {
    const Real<T> a = first;
    const Real<T> b = second;
    return Relation{a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered};
  });
}

template <typename T>
void AddIntegers(Isa& isa, const std::string& type) {
  for (u32 i = 0; i < 8; ++i) AddCondition(isa, kIntegerConditions[i] + type, Relate<T>(), i);
}

// The bit of v_cmp_class's mask that stands for `x`.
template <typename T>
u32 ClassBit(T x) {
  if (IsNan(x)) return IsSignaling(x) ? 1 : 2;
  const u64 magnitude = ToBits(x) & ~FloatLayout<T>::kSign;
  const int rank = magnitude == 0                          ? 0
                   : BiasedExponent(x) == 0                ? 1
                   : magnitude < FloatLayout<T>::kInfinity ? 2
                                                           : 3;
  return ToBits(x) & FloatLayout<T>::kSign ? 32 >> rank : 64 << rank;
}

template <typename T>
void AddFloats(Isa& isa, const std::string& type) {
  VectorOp op = Relate<T>();
  for (u32 i = 0; i < 16; ++i) {
    AddCondition(isa, kFloatConditions[i] + type, op, i);
    op.accepts = i;
    isa.AddVector("s_cmp_" + (kFloatConditions[i] + type), op.With(kOnce));
  }
  AddCondition(isa, "t" + type, op, 15);
  AddCondition(isa, "class" + type,
               Lanewise(
                   [](T x, std::conditional_t<sizeof(T) == 2, u16, u32> classes) {
                     return Relation{ClassBit(x) & classes};
                   },
                   kNeverFlushes),
               ~0U);
}

}  // namespace

void AddCompare(Isa& isa) {
  AddIntegers<i16>(isa, "_i16");
  AddIntegers<u16>(isa, "_u16");
  AddIntegers<i32>(isa, "_i32");
  AddIntegers<u32>(isa, "_u32");
  AddIntegers<i64>(isa, "_i64");
  AddIntegers<u64>(isa, "_u64");
  AddFloats<Half>(isa, "_f16");
  AddFloats<float>(isa, "_f32");
  AddFloats<double>(isa, "_f64");
}

}  // namespace ptxd::test_gpu
