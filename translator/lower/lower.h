// A checked unit to LLVM IR.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/object_info.h"
#include "proto/target.h"
#include "translator/ptx/module.h"

namespace ptxd::lower {

struct Lowered {
  // Null if there are diagnostics. Functions of the runtime are still only declared.
  std::unique_ptr<llvm::Module> module;
  bool flushes_f32 = false;
  // The kernels whose forms that overflow are described in the module, and still have to be made.
  std::vector<std::string> overflowing;
  std::vector<ptx::Diagnostic> diagnostics;
};

// `forced` is kPaired, kSparse, or nothing to choose. The result depends on nothing in the unit
// that its digest leaves out.
Lowered LowerUnit(llvm::LLVMContext& context, const ptx::Unit& unit, const Target& target,
                  std::optional<WarpLayout> forced);

}  // namespace ptxd::lower
