#include "translator/lower/schedule/definitions.h"

#include <string_view>

#include "translator/ptx/table.h"

namespace ptxd::lower::schedule {
namespace {

using Kind = ptx::Operand::Kind;

size_t CountDestinations(std::string_view operands) {
  if (operands == "call") return 1;
  size_t count = 0;
  bool in_destination = false;
  for (const char c : operands) {
    if (c == '=' || c == ',') in_destination = c == '=';
    if (c == '=' || (c == '|' && in_destination)) ++count;
  }
  return count;
}

}  // namespace

std::span<const ptx::Operand> Destinations(const ptx::Instruction& in) {
  return in.operands.first(CountDestinations(ptx::Forms()[in.spelling->form].operands));
}

Definitions::Definitions(const ptx::Function& function)
    : writers_(function.registers.size()),
      origins_(function.registers.size()),
      constants_(function.registers.size()) {
  for (const ptx::Instruction& in : function.body) {
    for (const ptx::Operand& destination : Destinations(in)) {
      for (const ptx::Operand& element : destination.elements()) {
        if (element.kind == Kind::kRegister) writers_[element.index].push_back(&in);
      }
    }
  }
  std::vector<bool> is_parameter(function.registers.size());
  for (const ptx::Operand& parameter : function.parameters) {
    if (parameter.kind == Kind::kRegister) is_parameter[parameter.index] = true;
  }
  // A register is undefined before its only write, so it may be taken to hold that value always.
  for (const ptx::Instruction& in : function.body) {
    if (in.operands.empty() || of(in[0]).size() != 1 || of(in[0])[0] != &in) continue;
    const uint32_t index = in[0].index;
    if (in.guard || is_parameter[index]) continue;
    const ptx::Instruction* copied = in.opcode() == "mov" ? Origin(in[1]) : nullptr;
    origins_[index] = copied != nullptr ? copied : &in;
    if (ptx::Bits(function.registers[index]) == 32) constants_[index] = Fold(in);
  }
}

// These are the operations with which CUDA's headers build the operands of a shuffle.
std::optional<uint32_t> Definitions::Fold(const ptx::Instruction& in) const {
  if (in.opcode() == "mov") return Constant(in[1]);
  if (in.operands.size() != 3 || !in.spelling->modifiers.empty()) return std::nullopt;
  const std::optional<uint32_t> a = Constant(in[1]);
  const std::optional<uint32_t> b = Constant(in[2]);
  if (!a || !b || ptx::IsFloat(in[0].type) || ptx::IsPacked(in[0].type)) return std::nullopt;
  if (in.opcode() == "sub") return *a - *b;
  if (in.opcode() == "or") return *a | *b;
  if (in.opcode() == "shl" && *b < 32) return *a << *b;
  return std::nullopt;
}

std::span<const ptx::Instruction* const> Definitions::of(const ptx::Operand& operand) const {
  if (operand.kind != Kind::kRegister) return {};
  return writers_[operand.index];
}

const ptx::Instruction* Definitions::Origin(const ptx::Operand& operand) const {
  return operand.kind == Kind::kRegister && operand.value == 0 ? origins_[operand.index] : nullptr;
}

std::optional<uint32_t> Definitions::Constant(const ptx::Operand& operand) const {
  if (ptx::Bits(operand.type) != 32 || operand.negated) return std::nullopt;
  if (operand.kind == Kind::kImmediate) return static_cast<uint32_t>(operand.value);
  if (operand.kind != Kind::kRegister || operand.value != 0) return std::nullopt;
  return constants_[operand.index];
}

}  // namespace ptxd::lower::schedule
