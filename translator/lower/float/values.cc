#include "translator/lower/float/values.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Intrinsics.h>

namespace ptxd::lower {

using llvm::Value;

namespace {

Value* Bf16ToFloat(Emitter& e, Value* bits) {
  if (bits->getType()->isIntegerTy(16)) {
    return e.CreateBitCast(e.CreateShl(e.CreateZExt(bits, e.getInt32Ty()), 16), e.getFloatTy());
  }
  llvm::Type* pair = e.TypeOf(ptx::Type::kF32x2);
  Value* low = e.CreateBitCast(e.CreateShl(bits, 16), e.getFloatTy());
  Value* high = e.CreateBitCast(e.CreateAnd(bits, 0xffff0000), e.getFloatTy());
  return e.CreateInsertElement(e.CreateInsertElement(pair, low, uint64_t{0}), high, 1);
}

}  // namespace

Value* ReadFloat(Emitter& e, const ptx::Operand& operand, bool ftz) {
  Value* value = e.Read(operand);
  if (IsBf16(operand.type)) value = Bf16ToFloat(e, value);
  return ftz ? FlushDenormal(e, value) : value;
}

Value* ReadFloatPair(Emitter& e, const ptx::Instruction& in) {
  Value* first = ReadFloat(e, in[1]);
  if (ptx::IsPacked(in[1].type)) return first;
  Value* pair = e.CreateInsertElement(e.TypeOf(ptx::Type::kF32x2), first, 1);
  return e.CreateInsertElement(pair, ReadFloat(e, in[2]), uint64_t{0});
}

void WriteFloat(Emitter& e, const ptx::Operand& operand, Value* value, bool ftz) {
  if (ftz) value = FlushDenormal(e, value);
  if (IsBf16(operand.type)) {
    value = e.CreateTrunc(e.CreateLShr(FloatBits(e, value), 16),
                          value->getType()->getWithNewType(e.getInt16Ty()));
  }
  e.Write(operand, value);
}

Value* FloatLike(Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

Value* FloatBits(Emitter& e, Value* value) {
  llvm::Type* type = value->getType();
  return e.CreateBitCast(value, type->getWithNewType(e.getIntNTy(type->getScalarSizeInBits())));
}

Value* FloatAbs(Emitter& e, Value* value) {
  return e.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
}

Value* IsNan(Emitter& e, Value* value) { return e.CreateFCmpUNO(value, value); }

Value* HasSignBit(Emitter& e, Value* value) { return e.CreateIsNeg(FloatBits(e, value)); }

Value* CanonicalNanLike(Value* like) {
  llvm::Type* type = like->getType();
  const llvm::APInt bits = llvm::APInt::getSignedMaxValue(type->getScalarSizeInBits());
  return llvm::ConstantFP::get(type, llvm::APFloat(type->getScalarType()->getFltSemantics(), bits));
}

Value* WidenFloat(Emitter& e, Value* value, unsigned bits) {
  return e.CreateFPExt(
      value, value->getType()->getWithNewType(bits == 64 ? e.getDoubleTy() : e.getFloatTy()));
}

Value* MapLanes(Emitter& e, Value* value, llvm::function_ref<Value*(Value*)> map) {
  if (!value->getType()->isVectorTy()) return map(value);
  Value* low = map(e.CreateExtractElement(value, uint64_t{0}));
  Value* high = map(e.CreateExtractElement(value, 1));
  Value* pair = e.CreateInsertElement(llvm::FixedVectorType::get(low->getType(), 2), low, 0UL);
  return e.CreateInsertElement(pair, high, 1);
}

// LLVM's denormal mode only permits flushing, while `canonicalize` demands it. FinishFloatCode
// removes those that the hardware makes needless.
Value* FlushDenormal(Emitter& e, Value* value) {
  if (e.unit().flushes_f32 && value->getType()->getScalarType()->isFloatTy()) {
    return e.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, value);
  }
  Value* zero = e.CreateCopySign(FloatLike(value, 0), value);
  return e.CreateSelect(e.createIsFPClass(value, llvm::fcSubnormal), zero, value);
}

Value* IsTiny(Emitter& e, Value* doubled) {
  return e.CreateFCmpOLT(FloatAbs(e, doubled), FloatLike(doubled, 0x1p-125));
}

Value* FlushIf(Emitter& e, Value* is_tiny, Value* value) {
  return e.CreateSelect(is_tiny, e.CreateCopySign(FloatLike(value, 0), value), value);
}

// With maxnum, LLVM would be free to keep -0.0.
Value* SaturateFloat(Emitter& e, Value* value) {
  Value* zero = FloatLike(value, 0);
  Value* capped = e.CreateMinNum(value, FloatLike(value, 1));
  return e.CreateSelect(e.CreateFCmpOGT(value, zero), capped, zero);
}

Value* Relu(Emitter& e, Value* value) {
  Value* clamped = e.CreateSelect(HasSignBit(e, value), FloatLike(value, 0), value);
  return e.CreateSelect(IsNan(e, value), CanonicalNanLike(value), clamped);
}

}  // namespace ptxd::lower
