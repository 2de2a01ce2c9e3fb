// The 32-bit registers of a function that always hold one value. nvcc passes the operands of
// shuffles and barriers in such registers, and the code for them depends on the value.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::lower {

class Constants {
 public:
  explicit Constants(const ptx::Function& function);

  std::optional<uint32_t> of(const ptx::Operand& operand) const;

 private:
  std::optional<uint32_t> Fold(const ptx::Instruction& in) const;

  std::vector<std::optional<uint32_t>> values_;
};

}  // namespace ptxd::lower
