#include "translator/backend/pipeline.h"

#include <llvm/IR/Verifier.h>

#include <algorithm>
#include <string>
#include <utility>

#include "translator/backend/machine.h"
#include "translator/backend/optimize.h"
#include "translator/backend/runtime.h"
#include "translator/lower/lower.h"
#include "translator/passes/endings.h"
#include "translator/passes/equal_edges.h"
#include "translator/passes/fresh_loads.h"
#include "translator/passes/hazards.h"
#include "translator/passes/inline_sites.h"
#include "translator/passes/loop_exits.h"
#include "translator/passes/markers.h"
#include "translator/passes/overflow.h"
#include "translator/passes/pressure.h"
#include "translator/passes/regions.h"
#include "translator/passes/scheduler.h"
#include "translator/passes/single_calls.h"
#include "translator/passes/stack_guard.h"
#include "translator/passes/twins.h"

namespace ptxd::backend {
namespace {

llvm::Error Verify(const llvm::Module& module) {
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (llvm::verifyModule(module, &stream))
    return llvm::createStringError("invalid LLVM IR: " + problems);
  return llvm::Error::success();
}

// These two hold all passes, in their order. Between them comes FindHazards, and then
// RunEndingsFirst or ScheduleLanes.
llvm::Error RunEarlyPasses(const lower::Lowered& lowered, const ptx::Unit& unit,
                           const Target& target) {
  llvm::Module& module = *lowered.module;
  passes::BoundSchedulingRegions(module);
  if (unit.has_overflow_forms) passes::DeclareOverflowRuntime(module);
  if (auto error = LinkRuntime(module, target, lowered.flushes_f32)) return error;
  if (unit.has_overflow_forms) {
    if (auto error = passes::AddOverflowForms(module, lowered.overflowing, target.lds_bytes))
      return error;
  }
  if (!unit.has_usual_forms) {
    for (const std::string& name : lowered.overflowing) module.getFunction(name)->eraseFromParent();
  }
  passes::ShieldSites(module);
  passes::InlineSingleCalls(module);
  passes::InlineSites(module);
  if (auto error = Verify(module)) return error;
  Optimize(module, target);
  passes::JoinEqualEdges(module);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) passes::SplitLoopExits(function);
  }
  return llvm::Error::success();
}

void RunLatePasses(llvm::Module& module, const Target& target) {
  passes::RemoveMarkers(module);
  passes::AddTwins(module);
  passes::KeepLoadsFresh(module);
  passes::BoundPressure(module, target);
  passes::GuardStack(module, target);
  InferKernelInputs(module, target);
}

ptx::Diagnostic CannotSchedule(const ptx::Unit& unit) {
  return {
      .location = unit.kernels.front()->location,
      .message =
          "threads of a warp may wait for each other in a function that cannot be inlined, or at "
          "more than 65,534 places",
      .hint =
          "Keep locks, waits, barriers and collectives under a branch out of recursive functions.",
      .cause = "waiting in a call"};
}

}  // namespace

// Most units need one try. What a try finds may call for a wave for each warp, or for the
// scheduler.
llvm::Expected<Prepared> Prepare(llvm::LLVMContext& context, const ptx::Unit& unit,
                                 const Target& target, std::optional<WarpLayout> forced) {
  uint32_t threads = 0;
  for (const ptx::Function* kernel : unit.kernels)
    threads = std::max(threads, lower::MostThreads(*kernel));
  lower::Plan plan{.layout = target.wave_size == 32 ? WarpLayout::kWave32
                                                    : forced.value_or(WarpLayout::kPaired)};
  while (true) {
    const bool is_paired = plan.layout == WarpLayout::kPaired;
    const bool may_part = is_paired && !forced && threads <= lower::kMostSparseThreads;
    lower::Lowered lowered = lower::LowerUnit(context, unit, target, plan);
    if (lowered.module == nullptr) return Prepared{.diagnostics = std::move(lowered.diagnostics)};
    if (may_part && lowered.gains_from_sparse) {
      plan.layout = WarpLayout::kSparse;
      continue;
    }
    if (auto error = RunEarlyPasses(lowered, unit, target)) return error;

    llvm::Module& module = *lowered.module;
    const passes::Hazards hazards =
        passes::FindHazards(module, is_paired && threads > 32, MachineFor(target));
    const bool has_hazards = !hazards.has_only_endings || !passes::RunEndingsFirst(hazards.endings);
    if (has_hazards && !plan.outlines_sites) {
      if (may_part && !hazards.within_warp) {
        plan.layout = WarpLayout::kSparse;
      } else {
        plan.outlines_sites = true;
      }
      continue;
    }
    if (has_hazards) {
      if (!passes::ScheduleLanes(hazards, target.wave_size))
        return Prepared{.diagnostics = {CannotSchedule(unit)}};
      if (auto error = Verify(module)) return error;
    }
    RunLatePasses(module, target);
    return Prepared{
        .module = std::move(lowered.module), .layout = plan.layout, .is_scheduled = has_hazards};
  }
}

}  // namespace ptxd::backend
