#include "translator/lower/lower.h"

#include <utility>

#include "translator/lower/denormal_mode.h"
#include "translator/lower/function.h"
#include "translator/lower/object_module.h"
#include "translator/lower/unit_context.h"
#include "translator/lower/variables.h"
#include "translator/lower/warp/barrier.h"

namespace ptxd::lower {
namespace {

bool HasEffect(std::span<const ptx::Function* const> functions, ptx::Effect effect) {
  return llvm::any_of(functions, [&](const ptx::Function* function) {
    return function->diagnostics.empty() &&
           llvm::any_of(function->body, [&](const ptx::Instruction& in) { return in.Has(effect); });
  });
}

bool AllowsTwins(const UnitContext& shared) {
  const auto& kernels = shared.unit.kernels;
  return shared.target.has_mfma() && !shared.outlines_sites && shared.counted_barriers == 0 &&
         !shared.unit.has_overflow_forms && HasEffect(kernels, ptx::Effect::kMultiplies) &&
         !HasEffect(kernels, ptx::Effect::kUpdates) && !HasEffect(kernels, ptx::Effect::kCalls);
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
                  const Plan& plan) {
  std::unique_ptr<llvm::Module> module = NewModule(context);
  UnitContext shared{.unit = unit,
                     .target = target,
                     .module = *module,
                     .layout = plan.layout,
                     .outlines_sites = plan.outlines_sites,
                     .counted_barriers = CountedBarriers(unit),
                     .flushes_f32 = ShouldFlushF32(unit),
                     .functions_exit = HasEffect(unit.functions, ptx::Effect::kExits),
                     .has_windows = HasEffect(unit.kernels, ptx::Effect::kWindow) ||
                                    HasEffect(unit.functions, ptx::Effect::kWindow)};
  shared.allows_twins = AllowsTwins(shared);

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

  Lowered lowered{.flushes_f32 = shared.flushes_f32, .gains_from_sparse = shared.gains_from_sparse};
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
