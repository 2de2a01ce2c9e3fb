// What scalar and SIMD video instructions share.
#pragma once

#include <string_view>

#include "translator/lower/emitter.h"

namespace ptxd::lower::video {

inline std::string_view SelectorOf(const ptx::Operand& operand) {
  const bool has_one = operand.kind == ptx::Operand::Kind::kRegister && operand.selector != nullptr;
  return has_one ? operand.selector : "";
}

void RefuseSelector(Emitter& e, const ptx::Operand& operand);
// For all but vmad, which alone takes a minus sign.
void RefuseNegation(Emitter& e, const ptx::Instruction& in);

// The main step of `name`, an opcode less its lane count. The operands are signed, and so wide that
// nothing overflows.
llvm::Value* Operate(Emitter& e, std::string_view name, llvm::Value* a, llvm::Value* b);

}  // namespace ptxd::lower::video
