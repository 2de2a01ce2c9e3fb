// What the references for integer and video instructions share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/table.h"
#include "translator/ptx/type.h"

namespace ptxd::execution::integer {

// Holds any operand, and any exact sum or product of 32-bit ones.
using Exact = __int128;

// Such as "mad.hi.sat.s32", in pieces.
struct Spelling {
  explicit Spelling(std::string_view spelling);

  bool Has(std::string_view word) const { return std::ranges::count(modifiers, word) > 0; }

  std::string text;
  std::string opcode;
  std::vector<std::string> modifiers;
  std::vector<ptx::Type> types;
};

struct Row {
  const ptx::Form* form;
  Spelling spelling;
};

// Every spelling of a section of the table.
std::vector<Row> RowsOf(std::string_view section);

// The number that the low bits stand for.
Exact Extend(uint64_t value, unsigned bits, bool is_signed);
Exact Clamp(Exact value, unsigned bits, bool is_signed);
// The comparison that the spelling names.
bool Holds(const Spelling& spelling, Exact a, Exact b);

}  // namespace ptxd::execution::integer
