#include "translator/lower/lower.h"

#include <utility>

#include "translator/lower/denormal_mode.h"
#include "translator/lower/function.h"
#include "translator/lower/object_module.h"
#include "translator/lower/unit_context.h"
#include "translator/lower/variables.h"
#include "translator/lower/warp_layout.h"

namespace ptxd::lower {
namespace {

bool FunctionsExit(const ptx::Unit& unit) {
  for (const ptx::Function* function : unit.functions) {
    for (const ptx::Instruction& in : function->body) {
      if (function->diagnostics.empty() && in.opcode() == "exit") return true;
    }
  }
  return false;
}

// Only cvta makes a generic address of shared or local memory.
bool HasWindows(const ptx::Unit& unit) {
  bool found = false;
  ForEachInstruction(unit, [&](const ptx::Instruction& in) {
    found |= in.opcode() == "cvta" && !in.Mentions("to") && !in.Mentions("global") &&
             !in.Mentions("const");
  });
  return found;
}

KernelInfo OverflowForm(KernelInfo kernel) {
  const KernelInfo::Parameter last =
      kernel.parameters.empty() ? KernelInfo::Parameter{} : kernel.parameters.back();
  const uint32_t offset = llvm::alignTo(last.offset + last.size, 8);
  kernel.parameters.push_back({.offset = offset, .size = kOverflowParameterBytes});
  kernel.name += kOverflowSuffix;
  return kernel;
}

}  // namespace

Lowered LowerUnit(llvm::LLVMContext& context, const ptx::Unit& unit, const Target& target,
                  std::optional<WarpLayout> forced) {
  std::unique_ptr<llvm::Module> module = NewModule(context);
  UnitContext shared{.unit = unit,
                     .target = target,
                     .module = *module,
                     .flushes_f32 = ShouldFlushF32(unit),
                     .functions_exit = FunctionsExit(unit),
                     .has_windows = HasWindows(unit)};
  ChooseWarpLayout(shared, forced);

  std::vector<KernelInfo> kernels;
  kernels.reserve(unit.kernels.size());
  for (const ptx::Function* kernel : unit.kernels)
    kernels.push_back(DeclareKernel(shared, *kernel));
  for (const ptx::Function* function : unit.functions) DeclareFunction(shared, *function);
  DeclareImports(shared);
  DefineVariables(shared);
  for (const ptx::Function* kernel : unit.kernels) DefineFunction(shared, *kernel);
  for (const ptx::Function* function : unit.functions) DefineFunction(shared, *function);
  if (!shared.diagnostics.empty()) return {.diagnostics = std::move(shared.diagnostics)};

  Lowered lowered{.flushes_f32 = shared.flushes_f32};
  ObjectInfo info;
  for (auto [kernel, footprint] : llvm::zip(kernels, unit.footprints)) {
    kernel.uses_dynamic_shared = footprint.uses_dynamic_shared;
    kernel.shared_bytes = footprint.shared_bytes;
    kernel.constant_bytes = footprint.constant_bytes;
    if (unit.has_usual_forms) info.kernels.push_back(kernel);
    if (!unit.has_overflow_forms || !kernel.uses_dynamic_shared) continue;
    info.kernels.push_back(OverflowForm(kernel));
    lowered.overflowing.push_back(kernel.name);
  }
  EmbedInfo(*module, info);
  lowered.module = std::move(module);
  return lowered;
}

}  // namespace ptxd::lower
