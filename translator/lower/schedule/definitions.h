// Which instructions write each register of a PTX function.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::lower::schedule {

// The operands that the instruction writes, which come first. For a call, the list of results.
std::span<const ptx::Operand> Destinations(const ptx::Instruction& in);

class Definitions {
 public:
  explicit Definitions(const ptx::Function& function);

  // In the function's order. Empty unless the operand is a register.
  std::span<const ptx::Instruction* const> of(const ptx::Operand& operand) const;
  // The one instruction that gives the register its value, past any copies. Null if there is none.
  const ptx::Instruction* Origin(const ptx::Operand& operand) const;
  // The value of a 32-bit operand that is always the same. nvcc passes constants in registers.
  std::optional<uint32_t> Constant(const ptx::Operand& operand) const;

 private:
  std::optional<uint32_t> Fold(const ptx::Instruction& in) const;

  std::vector<llvm::SmallVector<const ptx::Instruction*, 1>> writers_;
  std::vector<const ptx::Instruction*> origins_;
  std::vector<std::optional<uint32_t>> constants_;
};

// Works out each function's definitions when they are first asked for.
class UnitDefinitions {
 public:
  const Definitions& of(const ptx::Function& function) {
    return functions_.try_emplace(&function, function).first->second;
  }

 private:
  std::unordered_map<const ptx::Function*, Definitions> functions_;
};

}  // namespace ptxd::lower::schedule
