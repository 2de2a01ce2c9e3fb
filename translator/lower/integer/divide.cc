#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

llvm::Value* Magnitude(Emitter& e, llvm::Value* value) {
  return e.CreateBinaryIntrinsic(llvm::Intrinsic::abs, value, e.getFalse());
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
  llvm::Value* result = e.CreateBinOp(on_unsigned, is_signed ? Magnitude(e, a) : a, divisor);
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
