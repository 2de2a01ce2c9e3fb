#include "translator/backend/optimize.h"

#include <llvm/Passes/PassBuilder.h>

#include "translator/backend/machine.h"

namespace ptxd::backend {
namespace {

constexpr unsigned kShortUnit = 2500;

void Run(llvm::Module& module, const Target& target, const llvm::PipelineTuningOptions& tuning,
         llvm::function_ref<llvm::ModulePassManager(llvm::PassBuilder&)> build) {
  llvm::PassBuilder builder(&MachineFor(target), tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  build(builder).run(module, modules);
}

}  // namespace

void Optimize(llvm::Module& module, const Target& target) {
  // The compiler that made the PTX has already unrolled what was worth it.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = tuning.LoopVectorization = false;
  // Packing moves each pair of operations down to the later one. In long code that keeps hundreds
  // of values alive, which spills them and takes the register allocator minutes.
  tuning.SLPVectorization = module.getInstructionCount() < kShortUnit;
  Run(module, target, tuning, [](llvm::PassBuilder& builder) {
    return builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  });
}

void InferKernelInputs(llvm::Module& module, const Target& target) {
  Run(module, target, {}, [](llvm::PassBuilder& builder) {
    llvm::ModulePassManager passes;
    llvm::cantFail(builder.parsePassPipeline(passes, "amdgpu-attributor"));
    return passes;
  });
}

}  // namespace ptxd::backend
