// Checked units to objects, and objects to a code object. One thread at a time.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "proto/object_info.h"
#include "proto/target.h"
#include "translator/ptx/module.h"

namespace ptxd::backend {

// The input is at fault.
using Refusal = std::vector<ptx::Diagnostic>;

// The translator or the machine is at fault.
struct InternalError {
  std::string message;
};

using Output = std::variant<std::string, Refusal, InternalError>;

struct Options {
  Target target;
  // kPaired or kSparse. Nothing lets each unit choose.
  std::optional<WarpLayout> layout;
};

// A relocatable object, with one more behind it for each faster form of its kernel.
Output Compile(const ptx::Unit& unit, const Options& options);

struct LinkInput {
  std::string_view object;
  // The names of the unit's imports.
  std::vector<std::string> imports;
};

// A code object. `has_variables` says that the resident unit is among the inputs.
Output Link(std::span<const LinkInput> inputs, bool has_variables, const Target& target);

// The units as one text: optimised LLVM IR, or assembly. The faster forms are left out.
Output DumpLlvm(std::span<const ptx::Unit* const> units, const Options& options);
Output DumpAssembly(std::span<const ptx::Unit* const> units, const Options& options);

}  // namespace ptxd::backend
