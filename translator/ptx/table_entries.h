// The parts of the table that only the front end and the support matrix read.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace ptxd::ptx {

struct WordSet {
  std::string_view name;
  std::string_view words;
  // How many forms come before it. Only later ones see it.
  size_t first_form;
};

struct Refusal {
  enum class Kind { kInstruction, kSpecialRegister, kDirective, kFunction };

  Kind kind;
  std::string_view name;
  // Of an instruction.
  std::string_view words;
  std::string_view cause;
  std::string_view hint;
};

// Both in the table's order.
std::span<const WordSet> WordSets();
std::span<const Refusal> Refusals();

}  // namespace ptxd::ptx
