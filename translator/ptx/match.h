// Looks up instructions, special registers and refusals in the table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "translator/ptx/module.h"
#include "translator/ptx/row.h"
#include "translator/ptx/table_entries.h"

namespace ptxd::ptx {

struct Match {
  Spelling spelling;
  // Those of the row that may be written, with types filled in and each kVector made a kList.
  std::vector<Pattern> operands;
  // The state space of each address operand.
  std::vector<Space> spaces;
  // The first state space that the instruction names.
  Space space = Space::kGeneric;
  // How many operands must be written, and how many the instruction then has.
  uint32_t required = 0;
  uint32_t produced = 0;
  bool has_handle = false;
};

// `text` is an opcode with its modifiers. A diagnostic's location is an offset into it.
std::variant<Match, Diagnostic> MatchSpelling(std::string_view text);

// An index into SpecialRegisters(), from a name such as "tid.x".
std::optional<uint32_t> FindSpecialRegister(std::string_view name);

// `name` has no leading dot or percent sign. Null if the table does not refuse it.
const Refusal* FindRefusal(Refusal::Kind kind, std::string_view name);
Diagnostic Refuse(const Refusal& refusal, std::string_view written, Location location);

}  // namespace ptxd::ptx
