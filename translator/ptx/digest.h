// SHA-256 digests of functions and units.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

using Digest = std::array<uint8_t, 32>;

// A function, read once for all the units that hold it.
struct Summary {
  // It stands for each function or variable below by its place in the list.
  Digest digest{};
  // What the code names, in order of first use: functions less builtins, and global, constant and
  // shared variables.
  std::vector<const Function*> functions;
  std::vector<const Variable*> variables;
  std::vector<const Function*> addresses_taken;
  bool calls_indirectly = false;
  // Whether it has `isspacep.const` or `isspacep.global`.
  bool tests_constant_space = false;
  // Whether it names dynamic shared memory, or reads its size.
  bool uses_dynamic_shared = false;
};

using Summaries = std::unordered_map<const Function*, Summary>;

Summary Summarize(const Function& function);

// `summaries` has each of the unit's functions.
Digest DigestOf(const Unit& unit, const Summaries& summaries);

}  // namespace ptxd::ptx
