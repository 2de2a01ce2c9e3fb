// The names that are visible at a point of the source.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "translator/ptx/declaration.h"
#include "translator/ptx/flat_map.h"
#include "translator/ptx/module.h"

namespace ptxd::ptx {

struct Entity;

struct Symbol {
  // kSignature is a `.callprototype` or `.calltargets`. kRefused cannot be used.
  enum class Kind : uint8_t { kRegister, kVariable, kFunction, kSignature, kLabels, kRefused };

  Kind kind = Kind::kRegister;
  Type type = Type::kB8;
  uint8_t lanes = 1;
  // Whether it stands for `name0` to `name<count - 1>`.
  bool is_range = false;
  // Of a register: whether it is declared at module scope.
  bool is_outside_functions = false;
  // Of a variable: whether it is a `.texref`, `.samplerref` or `.surfref`.
  bool is_opaque = false;
  // Also the length of kLabels.
  uint32_t count = 0;
  // Differs for every declaration, and is never zero.
  uint32_t serial = 0;
  // Of a variable, what `name[i]` multiplies by.
  uint32_t element_size = 0;
  // Of a function, and of a variable unless it is local or a parameter.
  Entity* entity = nullptr;
  union {
    Variable* variable = nullptr;
    const Signature* signature;
    const Operand* labels;
    const Diagnostic* refusal;
  };
};

class Scopes {
 public:
  struct Found {
    // Null if there is none. Valid until the next declaration.
    const Symbol* symbol = nullptr;
    // Which of a range.
    uint32_t number = 0;
  };

  void Open() { starts_.push_back(bindings_.size()); }
  void Close();
  size_t depth() const { return starts_.size(); }

  // False if the innermost scope already has the name. The name must outlive this object.
  bool Declare(std::string_view name, Symbol symbol);
  Found Find(std::string_view name) const;
  Found FindInnermost(std::string_view name) const;

 private:
  // Indices into bindings_, where zero is nothing.
  struct Entry {
    uint32_t plain = 0;
    uint32_t range = 0;
    // How many plain names are this one with a number. If none, `%r7` needs only one look-up.
    uint32_t numbered = 0;
  };
  struct Binding {
    Symbol symbol;
    std::string_view name;
    uint32_t shadowed = 0;
    uint32_t depth = 0;
  };

  // The binding and the number.
  std::pair<uint32_t, uint32_t> Resolve(std::string_view name) const;
  void CountNumbered(std::string_view name, int change);

  FlatMap<NameKey, Entry> entries_;
  std::vector<Binding> bindings_ = std::vector<Binding>(1);
  std::vector<uint32_t> starts_;
  uint32_t serial_ = 0;
};

}  // namespace ptxd::ptx
