// A checked unit to LLVM IR that is ready for code generation.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <optional>
#include <vector>

#include "proto/object_info.h"
#include "proto/target.h"
#include "translator/ptx/module.h"

namespace ptxd::backend {

struct Prepared {
  // Null if there are diagnostics.
  std::unique_ptr<llvm::Module> module;
  std::vector<ptx::Diagnostic> diagnostics;
  WarpLayout layout = WarpLayout::kWave32;
  bool is_scheduled = false;
};

// `forced` is kPaired, kSparse, or nothing to choose. It does not apply to waves of 32 lanes.
llvm::Expected<Prepared> Prepare(llvm::LLVMContext& context, const ptx::Unit& unit,
                                 const Target& target, std::optional<WarpLayout> forced);

}  // namespace ptxd::backend
