// Spellings whose meaning depends on a module's `.version` and `.target`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ptxd::ptx {

struct Dialect {
  // 14 for `.version 1.4`, and 13 for `.target sm_13`.
  uint32_t version = 0;
  uint32_t sm = 0;
  bool maps_f64_to_f32 = false;

  bool flushes_f32() const { return sm >= 10 && sm < 20; }
  bool implies_modifiers() const { return version < 32 || flushes_f32(); }
  bool has_parameters_in_body() const { return version < 14; }
};

// The spelling with the modifiers that the dialect implies written out.
std::string SpellOut(std::string_view text, const Dialect& dialect);

}  // namespace ptxd::ptx
