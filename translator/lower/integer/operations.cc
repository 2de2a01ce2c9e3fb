#include "translator/lower/integer/operations.h"

#include <string_view>

namespace ptxd::lower::integer {

llvm::Value* Select(Emitter& e, llvm::Value* condition, llvm::Value* yes, llvm::Value* no) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    return known->isOne() ? yes : no;
  }
  return e.CreateSelect(condition, yes, no);
}

llvm::Value* AtMost(Emitter& e, llvm::Value* value, unsigned limit) {
  return Select(e, e.CreateICmpULT(value, Like(value, limit)), value, Like(value, limit));
}

llvm::Value* ShiftLeft(Emitter& e, llvm::Value* value, llvm::Value* amount) {
  llvm::Value* shifted = e.CreateShl(value, e.CreateZExtOrTrunc(amount, value->getType()));
  return Select(e, e.CreateICmpULT(amount, e.getInt32(Width(value))), shifted, Like(value, 0));
}

llvm::Value* ShiftRight(Emitter& e, llvm::Value* value, llvm::Value* amount, bool is_signed) {
  if (is_signed) {
    amount = AtMost(e, amount, Width(value) - 1);
    return e.CreateAShr(value, e.CreateZExtOrTrunc(amount, value->getType()));
  }
  llvm::Value* shifted = e.CreateLShr(value, e.CreateZExtOrTrunc(amount, value->getType()));
  return Select(e, e.CreateICmpULT(amount, e.getInt32(Width(value))), shifted, Like(value, 0));
}

llvm::Value* Field(Emitter& e, llvm::Value* value, unsigned first, unsigned count, bool is_signed,
                   llvm::Type* type) {
  if (first != 0) value = e.CreateLShr(value, first);
  return e.CreateIntCast(e.CreateTrunc(value, e.getIntNTy(count)), type, is_signed);
}

llvm::Value* Blend(Emitter& e, llvm::Value* mask, llvm::Value* yes, llvm::Value* no) {
  llvm::Value* chosen = e.CreateAnd(yes, mask);
  return e.CreateOr(chosen, e.CreateAnd(no, e.CreateNot(mask)));
}

llvm::Value* Saturate(Emitter& e, llvm::Value* value, bool is_signed, unsigned bits,
                      bool range_is_signed) {
  const unsigned width = Width(value);
  const unsigned magnitude = bits - range_is_signed;
  if (is_signed && (!range_is_signed || bits < width)) {
    const llvm::APInt low =
        llvm::APInt::getHighBitsSet(width, range_is_signed ? width - magnitude : 0);
    value = e.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, e.getInt(low));
  }
  if (magnitude < width - is_signed) {
    value = e.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin,
                                    value, e.getInt(llvm::APInt::getLowBitsSet(width, magnitude)));
  }
  return value;
}

llvm::Value* Product(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  const std::string_view part = e.OneOf({"lo", "hi", "wide"});
  if (part == "lo") return e.CreateMul(a, b);
  llvm::Type* wide = e.getIntNTy(2 * Width(a));
  llvm::Value* wide_a = e.CreateIntCast(a, wide, ptx::IsSigned(in.type()));
  llvm::Value* product = e.CreateMul(wide_a, e.CreateIntCast(b, wide, ptx::IsSigned(in.type())));
  return part == "wide" ? product : e.CreateTrunc(e.CreateLShr(product, Width(a)), a->getType());
}

llvm::Value* Compare(Emitter& e, llvm::Value* a, llvm::Value* b, bool is_signed) {
  const std::string_view relation =
      e.OneOf({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"});
  if (relation == "eq") return e.CreateICmpEQ(a, b);
  if (relation == "ne") return e.CreateICmpNE(a, b);
  llvm::CmpInst::Predicate order = llvm::CmpInst::ICMP_UGE;
  if (relation == "lt" || relation == "lo") order = llvm::CmpInst::ICMP_ULT;
  if (relation == "le" || relation == "ls") order = llvm::CmpInst::ICMP_ULE;
  if (relation == "gt" || relation == "hi") order = llvm::CmpInst::ICMP_UGT;
  return e.CreateICmp(is_signed ? llvm::ICmpInst::getSignedPredicate(order) : order, a, b);
}

}  // namespace ptxd::lower::integer
