#include "translator/backend/optimize.h"

#include <llvm/Passes/PassBuilder.h>

#include <string>

#include "translator/backend/machine.h"

namespace ptxd::backend {
namespace {

constexpr unsigned kShortUnit = 2500;

void Run(llvm::Module& module, const Target& target, llvm::StringRef pipeline) {
  llvm::PassBuilder builder(&MachineFor(target));
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

}  // namespace

// The compiler that made the PTX has done most of the work. What is left is to clear up after the
// lowering and the runtime, so a short list gives the code of -O3 in a third of its time.
void Optimize(llvm::Module& module, const Target& target) {
  const std::string combine = "instcombine<no-verify-fixpoint>,";
  std::string pipeline = "globaldce,";
  const auto is_called = [](const llvm::Function& function) {
    return !function.isDeclaration() && !function.hasKernelCallingConv();
  };
  if (llvm::any_of(module, is_called)) {
    pipeline +=
        "ipsccp,function(sroa,instsimplify,simplifycfg),always-inline,cgscc(inline,function-attrs),"
        "globaldce,";
  }
  pipeline += "function(sroa,early-cse<memssa>,simplifycfg," + combine +
              "infer-address-spaces,sroa,amdgpu-lower-kernel-attributes,reassociate,loop-mssa(licm)"
              ",early-cse<memssa>,";
  // Packing moves each pair of operations down to the later one. In long code that keeps hundreds
  // of values alive, which spills them and takes the register allocator minutes.
  if (module.getInstructionCount() < kShortUnit) pipeline += "slp-vectorizer,";
  Run(module, target, pipeline + combine + "adce,simplifycfg),globaldce");
}

void InferKernelInputs(llvm::Module& module, const Target& target) {
  Run(module, target, "amdgpu-attributor");
}

}  // namespace ptxd::backend
