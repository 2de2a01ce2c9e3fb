#include "translator/lower/constants.h"

namespace ptxd::lower {

using Kind = ptx::Operand::Kind;

Constants::Constants(const ptx::Function& function) : values_(function.registers.size()) {
  std::vector<unsigned> writes(function.registers.size());
  const auto count = [&](std::span<const ptx::Operand> operands) {
    for (const ptx::Operand& operand : operands) {
      for (const ptx::Operand& element : operand.elements()) {
        if (element.kind == Kind::kRegister) ++writes[element.index];
      }
    }
  };
  count(function.parameters);
  for (const ptx::Instruction& in : function.body) count(in.destinations());
  // A register is undefined before its only write, so it may be taken to hold that value always.
  for (const ptx::Instruction& in : function.body) {
    if (in.destinations().empty() || in[0].kind != Kind::kRegister) continue;
    const uint32_t index = in[0].index;
    if (writes[index] == 1 && ptx::Bits(function.registers[index]) == 32) values_[index] = Fold(in);
  }
}

// These are the operations with which CUDA's headers build the operands of a shuffle.
std::optional<uint32_t> Constants::Fold(const ptx::Instruction& in) const {
  if (in.opcode() == "mov") return of(in[1]);
  if (in.operands.size() != 3 || !in.spelling->modifiers.empty()) return std::nullopt;
  const std::optional<uint32_t> a = of(in[1]);
  const std::optional<uint32_t> b = of(in[2]);
  if (!a || !b || ptx::IsFloat(in[0].type) || ptx::IsPacked(in[0].type)) return std::nullopt;
  if (in.opcode() == "sub") return *a - *b;
  if (in.opcode() == "or") return *a | *b;
  if (in.opcode() == "shl" && *b < 32) return *a << *b;
  return std::nullopt;
}

std::optional<uint32_t> Constants::of(const ptx::Operand& operand) const {
  if (ptx::Bits(operand.type) != 32 || operand.negated) return std::nullopt;
  if (operand.kind == Kind::kImmediate) return static_cast<uint32_t>(operand.value);
  if (operand.kind != Kind::kRegister || operand.value != 0) return std::nullopt;
  return values_[operand.index];
}

}  // namespace ptxd::lower
