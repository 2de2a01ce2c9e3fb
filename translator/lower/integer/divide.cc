#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "translator/lower/emitter.h"
#include "translator/lower/float/values.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

llvm::Value* Magnitude(Emitter& e, llvm::Value* value) {
  return e.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value, e.getFalse());
}

// Within 2^-23 of the value.
llvm::Value* RoughFloat(Emitter& e, llvm::Value* value) {
  llvm::Value* halves = e.CreateBitCast(value, llvm::FixedVectorType::get(e.getInt32Ty(), 2));
  llvm::Value* low = e.CreateUIToFP(e.CreateExtractElement(halves, uint64_t{0}), e.getFloatTy());
  llvm::Value* high = e.CreateUIToFP(e.CreateExtractElement(halves, 1), e.getFloatTy());
  return e.CreateIntrinsic(llvm::Intrinsic::fma, {low->getType()},
                           {high, FloatLike(low, 0x1p32), low});
}

// LLVM's 64-bit division is 150 instructions, which dominate the compile time of index arithmetic.
// This loop is a quarter of that, and each round takes away all but 2^-19 of the quotient.
llvm::Value* DivideWide(Emitter& e, llvm::Value* dividend, llvm::Value* divisor, bool remainder) {
  // The roundings in a round add up to 2^-21 at most, so the estimate is never too high.
  llvm::Value* rough = e.CreateUnaryIntrinsic(llvm::Intrinsic::amdgcn_rcp, RoughFloat(e, divisor));
  llvm::Value* reciprocal = e.CreateFMul(rough, FloatLike(rough, 1 - 0x1p-20));
  llvm::Type* wide = e.getInt64Ty();
  llvm::AllocaInst* quotient = e.Temporary(wide);
  llvm::AllocaInst* rest = e.Temporary(wide);
  e.CreateStore(e.getInt64(0), quotient);
  e.CreateStore(dividend, rest);
  e.DoWhile([&] {
    llvm::Value* left = e.CreateLoad(wide, rest);
    llvm::Value* step = e.CreateFPToUI(e.CreateFMul(RoughFloat(e, left), reciprocal), wide);
    left = e.CreateSub(left, e.CreateMul(step, divisor));
    // An estimate that is always low would never take the last divisor away.
    llvm::Value* fits = e.CreateICmpUGE(left, divisor);
    left = e.CreateSub(left, e.CreateSelect(fits, divisor, e.getInt64(0)));
    step = e.CreateAdd(step, e.CreateZExt(fits, wide));
    e.CreateStore(left, rest);
    e.CreateStore(e.CreateAdd(e.CreateLoad(wide, quotient), step), quotient);
    return e.CreateICmpUGE(left, divisor);
  });
  return e.CreateLoad(wide, remainder ? rest : quotient);
}

// On NVIDIA GPUs a zero divisor gives all ones, and the least value divided by -1 wraps. In LLVM
// both are undefined. Dividing magnitudes, as the back end would anyway, avoids the second, and
// keeps the reciprocal a function of the divisor alone, so that it can leave a loop.
void Divide(Emitter& e, const ptx::Instruction& in, bool remainder) {
  using llvm::Instruction;
  llvm::Value* a = e.Read(in[1]);
  llvm::Value* b = e.Read(in[2]);
  const bool is_signed = ptx::IsSigned(in.type());
  const Instruction::BinaryOps on_signed = remainder ? Instruction::SRem : Instruction::SDiv;
  const Instruction::BinaryOps on_unsigned = remainder ? Instruction::URem : Instruction::UDiv;
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(b);
      known != nullptr && !known->isZero() && !known->isMinusOne()) {
    e.Write(in[0], e.CreateBinOp(is_signed ? on_signed : on_unsigned, a, b));
    return;
  }
  llvm::Value* divisor = e.CreateBinaryIntrinsic(
      llvm::Intrinsic::umax, is_signed ? Magnitude(e, b) : b, integer::Like(b, 1));
  llvm::Value* dividend = is_signed ? Magnitude(e, a) : a;
  llvm::Value* result = integer::Width(a) == 64 ? DivideWide(e, dividend, divisor, remainder)
                                                : e.CreateBinOp(on_unsigned, dividend, divisor);
  if (is_signed) {
    llvm::Value* sign = e.CreateAShr(remainder ? a : e.CreateXor(a, b), integer::Width(a) - 1);
    result = e.CreateSub(e.CreateXor(result, sign), sign);
  }
  e.Write(in[0], integer::Select(e, e.CreateIsNull(b), integer::Like(a, -1), result));
}

}  // namespace

void LowerIntegerDiv(Emitter& e, const ptx::Instruction& in) { Divide(e, in, /*remainder=*/false); }

void LowerRem(Emitter& e, const ptx::Instruction& in) { Divide(e, in, /*remainder=*/true); }

}  // namespace ptxd::lower
