// The rows of table/all.inc, which explains their notation.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/type.h"

namespace ptxd::ptx {

struct Form {
  std::string_view section;
  std::string_view handler;
  std::string_view opcode;
  std::string_view modifiers;
  std::string_view operands;
  std::string_view effects;
};

struct SpecialRegister {
  // Without the percent sign: "tid.x".
  std::string_view name;
  Type type;
};

// Both in the table's order.
std::span<const Form> Forms();
std::span<const SpecialRegister> SpecialRegisters();

// Every spelling that the row admits, such as "add.rn.ftz.f32", with words in the row's order.
std::vector<std::string> Spellings(const Form& form);

}  // namespace ptxd::ptx
