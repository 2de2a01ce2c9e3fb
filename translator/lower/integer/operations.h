// Integer operations that several instructions are made of. None gives poison, and each folds what
// is constant, so that the common forms with immediates make little IR.
#pragma once

#include "translator/lower/emitter.h"

namespace ptxd::lower::integer {

inline unsigned Width(const llvm::Value* value) { return value->getType()->getScalarSizeInBits(); }

// A constant of the value's type.
inline llvm::Constant* Like(const llvm::Value* value, int64_t constant) {
  return llvm::ConstantInt::getSigned(value->getType(), constant);
}

llvm::Value* Select(Emitter& e, llvm::Value* condition, llvm::Value* yes, llvm::Value* no);
// The unsigned minimum.
llvm::Value* AtMost(Emitter& e, llvm::Value* value, unsigned limit);

// The amount is any u32. As in PTX, one past the width shifts everything out.
llvm::Value* ShiftLeft(Emitter& e, llvm::Value* value, llvm::Value* amount);
llvm::Value* ShiftRight(Emitter& e, llvm::Value* value, llvm::Value* amount, bool is_signed);

// Bits `first` to `first + count - 1`, extended to `type`.
llvm::Value* Field(Emitter& e, llvm::Value* value, unsigned first, unsigned count, bool is_signed,
                   llvm::Type* type);
// The bits of `yes` where the mask is set, and those of `no` elsewhere.
llvm::Value* Blend(Emitter& e, llvm::Value* mask, llvm::Value* yes, llvm::Value* no);

// Clamps the value to what `bits` bits of the range's signedness hold. Its type stays.
llvm::Value* Saturate(Emitter& e, llvm::Value* value, bool is_signed, unsigned bits,
                      bool range_is_signed);

// Consume .lo, .hi or .wide, and give that part of the product of operands 1 and 2.
llvm::Value* Product(Emitter& e, const ptx::Instruction& in);
// Consumes the comparison, such as .lt, and applies it.
llvm::Value* Compare(Emitter& e, llvm::Value* a, llvm::Value* b, bool is_signed);

}  // namespace ptxd::lower::integer
