// A checked unit to LLVM IR.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>
#include <vector>

#include "proto/object_info.h"
#include "proto/target.h"
#include "translator/lower/unit_context.h"
#include "translator/ptx/module.h"

namespace ptxd::lower {

struct Lowered {
  // Null if there are diagnostics. It has markers, and only declares the runtime's functions.
  std::unique_ptr<llvm::Module> module;
  bool flushes_f32 = false;
  // The kernels whose forms that overflow are described in the module, and still have to be made.
  std::vector<std::string> overflowing;
  std::vector<ptx::Diagnostic> diagnostics;
  bool gains_from_sparse = false;
};

// The most threads that the kernel's own directives allow in a block.
uint32_t MostThreads(const ptx::Function& kernel);
inline constexpr uint32_t kMostSparseThreads = 512;

// The result depends on nothing in the unit that its digest leaves out.
Lowered LowerUnit(llvm::LLVMContext& context, const ptx::Unit& unit, const Target& target,
                  const Plan& plan);

}  // namespace ptxd::lower
