#include "translator/lower/video/video.h"

#include <string>
#include <string_view>

#include "translator/lower/integer/operations.h"

namespace ptxd::lower::video {

void RefuseSelector(Emitter& e, const ptx::Operand& operand) {
  e.Refuse("the selector '." + std::string(SelectorOf(operand)) + "' is not allowed here");
}

void RefuseNegation(Emitter& e, const ptx::Instruction& in) {
  if (llvm::any_of(in.operands, [](const ptx::Operand& operand) { return operand.negated; })) {
    e.Refuse("'" + std::string(in.opcode()) + "' takes no negated operand");
  }
}

llvm::Value* Operate(Emitter& e, std::string_view name, llvm::Value* a, llvm::Value* b) {
  if (name == "vadd") return e.CreateAdd(a, b);
  if (name == "vsub") return e.CreateSub(a, b);
  if (name == "vmin") return e.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
  if (name == "vmax") return e.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
  if (name == "vset") return e.CreateZExt(integer::Compare(e, a, b, true), a->getType());
  if (name == "vabsdiff") {
    return e.CreateBinaryIntrinsic(llvm::Intrinsic::abs, e.CreateSub(a, b), e.getFalse());
  }
  if (name == "vavrg") {
    llvm::Value* sum = e.CreateAdd(a, b);
    return e.CreateAShr(e.CreateAdd(sum, e.CreateZExt(e.CreateIsNotNeg(sum), a->getType())), 1);
  }
  const bool wraps = e.OneOf({"clamp", "wrap"}) == "wrap";
  llvm::Value* amount = wraps ? e.CreateAnd(b, 31) : integer::AtMost(e, b, 32);
  return name == "vshl" ? e.CreateShl(a, amount) : e.CreateAShr(a, amount);
}

}  // namespace ptxd::lower::video
