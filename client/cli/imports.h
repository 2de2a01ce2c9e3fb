// Which of CUDA's functions a file calls, and which of them our libraries have.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace ptxd::client {

using Names = std::set<std::string, std::less<>>;

// Each of these takes the bytes of an ELF file, and gives only names from the APIs of our
// libraries.

// What it cannot do without.
Names ImportedFunctions(std::string_view file);

// What it calls in its own copy of the static runtime, if that has its symbols.
Names CalledRuntimeFunctions(std::string_view file);

struct Exports {
  void Add(std::string_view file);

  Names working;
  // Ours that only say that they are not supported.
  Names lacked;
};

}  // namespace ptxd::client
