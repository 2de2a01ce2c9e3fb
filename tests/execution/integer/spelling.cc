#include "tests/execution/integer/spelling.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

namespace ptxd::execution::integer {

Spelling::Spelling(std::string_view spelling) : text(spelling) {
  std::istringstream words(text);
  std::getline(words, opcode, '.');
  for (std::string word; std::getline(words, word, '.');) {
    if (const std::optional<ptx::Type> type = ptx::FindType(word)) {
      types.push_back(*type);
    } else {
      modifiers.push_back(word);
    }
  }
}

std::vector<Row> RowsOf(std::string_view section) {
  std::vector<Row> rows;
  for (const ptx::Form& form : ptx::Forms()) {
    if (form.section != section) continue;
    for (const std::string& text : ptx::Spellings(form)) rows.push_back({&form, Spelling(text)});
  }
  return rows;
}

Exact Extend(uint64_t value, unsigned bits, bool is_signed) {
  const Exact modulus = Exact{1} << bits;
  const Exact low = value & (modulus - 1);
  return is_signed && 2 * low >= modulus ? low - modulus : low;
}

Exact Clamp(Exact value, unsigned bits, bool is_signed) {
  const Exact modulus = Exact{1} << bits;
  const Exact least = is_signed ? -modulus / 2 : 0;
  return std::clamp(value, least, least + modulus - 1);
}

bool Holds(const Spelling& spelling, Exact a, Exact b) {
  const std::string_view relation = spelling.modifiers.front();
  if (relation == "eq") return a == b;
  if (relation == "ne") return a != b;
  if (relation == "lt" || relation == "lo") return a < b;
  if (relation == "le" || relation == "ls") return a <= b;
  if (relation == "gt" || relation == "hi") return a > b;
  return a >= b;
}

}  // namespace ptxd::execution::integer
