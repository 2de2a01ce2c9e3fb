// Correctly rounded arithmetic and conversion in every direction, on values as in values.h.
//
// The hardware always rounds to nearest. Any other direction finds on which side of that result the
// exact one lies, and steps there. So the mode register is never written, and LLVM may move and
// fold all of it. Denormals must be on for any direction but kNearest, except in RoundedAdd.
#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower {

enum class Rounding : uint8_t {
  kNearest,
  kNearestAway,
  kZero,
  kDown,
  kUp,
  // An inexact result gets its last bit set, so that it can be rounded again to a narrower format.
  kOdd,
};

// Consumes .rn, .rna, .rz, .rm or .rp. kNearest if there is none.
Rounding ConsumeRounding(Emitter& e);

// None of these takes kNearestAway.
llvm::Value* RoundedAdd(Emitter& e, llvm::Value* a, llvm::Value* b, Rounding rounding);
llvm::Value* RoundedMul(Emitter& e, llvm::Value* a, llvm::Value* b, Rounding rounding);
llvm::Value* RoundedFma(Emitter& e, llvm::Value* a, llvm::Value* b, llvm::Value* c,
                        Rounding rounding);
llvm::Value* RoundedDiv(Emitter& e, llvm::Value* a, llvm::Value* b, Rounding rounding);
llvm::Value* RoundedSqrt(Emitter& e, llvm::Value* a, Rounding rounding);
// `type` is float or double.
llvm::Value* RoundedFromInteger(Emitter& e, llvm::Value* value, bool is_signed, llvm::Type* type,
                                Rounding rounding);

// Converts to the precision and range of `type`, or of its elements. Only bf16 and tf32 take
// kNearestAway, and from a float they are right in either denormal mode.
llvm::Value* RoundTo(Emitter& e, llvm::Value* value, ptx::Type type, Rounding rounding);

// a * b + c of bf16 values, as a float that rounds to the nearest bf16 as the exact result does.
llvm::Value* FmaForBf16(Emitter& e, llvm::Value* a, llvm::Value* b, llvm::Value* c);

}  // namespace ptxd::lower
