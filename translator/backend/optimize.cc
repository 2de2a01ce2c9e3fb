#include "translator/backend/optimize.h"

#include <llvm-c/Target.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ptxd::backend {
namespace {

constexpr unsigned kShortUnit = 2500;

llvm::Error RunPasses(llvm::Module& module, const Target& target) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  const llvm::Target* amdgpu = llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), error);
  if (amdgpu == nullptr) return llvm::createStringError(error);
  const std::unique_ptr<llvm::TargetMachine> machine(
      amdgpu->createTargetMachine(module.getTargetTriple(), target.name, "", {}, llvm::Reloc::PIC_,
                                  std::nullopt, llvm::CodeGenOptLevel::Aggressive));

  // The compiler that made the PTX has already unrolled what was worth it.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = tuning.LoopVectorization = false;
  // Packing moves each pair of operations down to the later one. In long code that keeps hundreds
  // of values alive, which spills them and takes the register allocator minutes.
  tuning.SLPVectorization = module.getInstructionCount() < kShortUnit;

  llvm::PassBuilder builder(machine.get(), tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3).run(module, modules);
  return llvm::Error::success();
}

bool EndsOnOwnComparison(const llvm::BasicBlock& block) {
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return false;
  const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(branch->getCondition());
  return comparison != nullptr && comparison->getParent() == &block;
}

// If an inner loop computes the condition that ends the loop around it, LLVM 19 keeps that
// condition only for the lanes that leave the inner loop last (llvm-project pull request 118081).
// A block on the back edge that cannot be removed makes it derive a new one in the outer loop.
void SeparateLatches(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  std::vector<std::pair<llvm::BasicBlock*, llvm::BasicBlock*>> back_edges;
  for (llvm::BasicBlock& header : function) {
    const llvm::Cycle* cycle = cycles.getCycle(&header);
    if (cycle == nullptr || cycle->getHeader() != &header) continue;
    llvm::SmallSetVector<llvm::BasicBlock*, 4> latches;
    for (llvm::BasicBlock* from : llvm::predecessors(&header)) {
      if (cycle->contains(from)) latches.insert(from);
    }
    // Several latches may become several loops, one in the other. So may the ways into one latch.
    if (cycle->getNumChildren() == 0 && latches.size() == 1 &&
        latches[0]->getSingleSuccessor() == nullptr) {
      continue;
    }
    for (llvm::BasicBlock* latch : latches) {
      if (cycles.getCycle(latch) != cycle || !EndsOnOwnComparison(*latch)) {
        back_edges.emplace_back(latch, &header);
      }
    }
  }
  for (const auto& [latch, header] : back_edges) {
    llvm::BasicBlock* block = latch->getSingleSuccessor() != nullptr
                                  ? latch
                                  : llvm::SplitBlockPredecessors(header, {latch}, "");
    llvm::IRBuilder<>(block->getTerminator())
        .CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {}, {});
  }
}

}  // namespace

llvm::Error Optimize(llvm::Module& module, const Target& target) {
  if (llvm::Error error = RunPasses(module, target)) return error;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) SeparateLatches(function);
  }
  return llvm::Error::success();
}

}  // namespace ptxd::backend
