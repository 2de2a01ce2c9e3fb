#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {

void LowerShl(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], integer::ShiftLeft(e, e.Read(in[1]), e.Read(in[2])));
}

void LowerShr(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], integer::ShiftRight(e, e.Read(in[1]), e.Read(in[2]), ptx::IsSigned(in.type())));
}

void LowerShf(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* low = e.Read(in[1]);
  llvm::Value* high = e.Read(in[2]);
  llvm::Value* amount = e.Read(in[3]);
  const bool left = e.OneOf({"l", "r"}) == "l";
  llvm::Value* result = e.CreateIntrinsic(left ? llvm::Intrinsic::fshl : llvm::Intrinsic::fshr,
                                          {e.getInt32Ty()}, {high, low, amount});
  if (e.OneOf({"clamp", "wrap"}) == "clamp") {
    result = integer::Select(e, e.CreateICmpULT(amount, e.getInt32(32)), result, left ? low : high);
  }
  e.Write(in[0], result);
}

}  // namespace ptxd::lower
