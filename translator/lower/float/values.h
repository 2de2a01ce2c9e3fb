// Float operands and the modifiers that all float instructions share.
//
// A value here is a half, float or double, or a vector of two. A bf16 or tf32 is held in a float.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include "translator/lower/emitter.h"

namespace ptxd::lower {

constexpr bool IsBf16(ptx::Type type) {
  return type == ptx::Type::kBf16 || type == ptx::Type::kBf16x2;
}

// With `ftz`, a denormal is read as a zero of its sign.
llvm::Value* ReadFloat(Emitter& e, const ptx::Operand& operand, bool ftz = false);
// The two values that a conversion packs: one packed source, or two of which the first goes high.
llvm::Value* ReadFloatPair(Emitter& e, const ptx::Instruction& in);
// The operand's type must hold the value exactly.
void WriteFloat(Emitter& e, const ptx::Operand& operand, llvm::Value* value, bool ftz = false);

// A constant of the type of `like`.
llvm::Value* FloatLike(llvm::Value* like, double value);
llvm::Value* FloatBits(Emitter& e, llvm::Value* value);
llvm::Value* FloatAbs(Emitter& e, llvm::Value* value);
llvm::Value* IsNan(Emitter& e, llvm::Value* value);
// Also true of -0.0, and of a denormal in either denormal mode.
llvm::Value* HasSignBit(Emitter& e, llvm::Value* value);
// NVIDIA's canonical NaN, which has every bit set but the sign.
llvm::Value* CanonicalNanLike(llvm::Value* like);
// The value as a float or, if `bits` is 64, a double. It must be no wider than that.
llvm::Value* WidenFloat(Emitter& e, llvm::Value* value, unsigned bits = 32);
llvm::Value* MapLanes(Emitter& e, llvm::Value* value,
                      llvm::function_ref<llvm::Value*(llvm::Value*)> map);

// What .ftz, .sat and .relu do to a value.
// A result is too small for `.ftz` if it is under the least normal number with an unbounded
// exponent, even if it rounds up to that number as a denormal. `doubled` is twice the exact result,
// rounded the same way. AMD's multiplier decides alike when it flushes.
llvm::Value* IsTiny(Emitter& e, llvm::Value* doubled);
llvm::Value* FlushIf(Emitter& e, llvm::Value* is_tiny, llvm::Value* value);
llvm::Value* FlushDenormal(Emitter& e, llvm::Value* value);
llvm::Value* SaturateFloat(Emitter& e, llvm::Value* value);
llvm::Value* Relu(Emitter& e, llvm::Value* value);

}  // namespace ptxd::lower
