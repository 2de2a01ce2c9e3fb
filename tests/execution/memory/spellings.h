// Memory instructions have too many spellings to run them all, as their hints multiply.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "translator/ptx/type.h"

namespace ptxd::execution {

struct Access {
  std::string text;
  // The opcode and modifiers.
  std::vector<std::string> words;
  ptx::Type type;
  unsigned count = 1;
  // "global", "shared", "local", "const", "param", or empty for generic.
  std::string space;

  bool Has(std::string_view word) const;
  unsigned bytes() const { return ptx::Bits(type) / 8; }
};

// Of the rows with these handlers: every word of each row, and every combination of the words that
// are not hints, scopes or aliases of a space.
std::vector<Access> CoveringSpellings(std::initializer_list<std::string_view> handlers);

// `name`, or `{name0, name1}`, always with the index.
std::string RegisterList(std::string_view name, unsigned count);

}  // namespace ptxd::execution
