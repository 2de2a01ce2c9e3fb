#include "translator/passes/uniformity.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TargetTransformInfoImpl.h>
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PassInstrumentation.h>

#include <memory>

#include "translator/passes/markers.h"

namespace ptxd::passes {
namespace {

using llvm::InstructionUniformity;
using Arguments = llvm::DenseSet<const llvm::Argument*>;

// Adds what the markers and the callers say to what LLVM knows of the hardware.
class Sources final : public llvm::TargetTransformInfoImplBase {
 public:
  Sources(const llvm::Function& function, Group group, const Arguments& divergent,
          const llvm::TargetMachine& machine)
      : TargetTransformInfoImplBase(function.getDataLayout()),
        group_(group),
        divergent_(divergent),
        hardware_(machine.getTargetTransformInfo(function)) {}

  bool hasBranchDivergence(const llvm::Function* /*function*/) const override { return true; }

  InstructionUniformity getInstructionUniformity(const llvm::Value* value) const override {
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(value)) {
      const bool differs =
          divergent_.contains(argument) || argument->getParent()->hasAddressTaken();
      return differs ? InstructionUniformity::NeverUniform : InstructionUniformity::Default;
    }
    const Marker marker = MarkerOf(*value);
    if (marker == Marker::kSameInWarp && group_ == Group::kWarp)
      return InstructionUniformity::AlwaysUniform;
    const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
    const bool passes_on = marker == Marker::kSameInWarp || marker == Marker::kPoll ||
                           (call != nullptr && call->isInlineAsm() && call->doesNotAccessMemory());
    return passes_on ? InstructionUniformity::Default : hardware_.getInstructionUniformity(value);
  }

 private:
  Group group_;
  const Arguments& divergent_;
  llvm::TargetTransformInfo hardware_;
};

}  // namespace

llvm::DenseSet<const llvm::Instruction*> FindForks(llvm::ArrayRef<llvm::Function*> functions,
                                                   Group group,
                                                   const llvm::TargetMachine& machine) {
  const llvm::DenseSet<const llvm::Function*> wanted(functions.begin(), functions.end());
  llvm::DenseSet<const llvm::Instruction*> forks;
  Arguments divergent;
  for (llvm::SetVector<llvm::Function*> pending(functions.begin(), functions.end());
       !pending.empty();) {
    llvm::Function& function = *pending.pop_back_val();
    llvm::FunctionAnalysisManager analyses;
    analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
    analyses.registerPass([] { return llvm::DominatorTreeAnalysis(); });
    analyses.registerPass([] { return llvm::CycleAnalysis(); });
    analyses.registerPass([&] {
      return llvm::TargetIRAnalysis([&](const llvm::Function& of) {
        return llvm::TargetTransformInfo(std::make_unique<Sources>(of, group, divergent, machine));
      });
    });
    llvm::UniformityInfo uniformity = llvm::UniformityInfoAnalysis().run(function, analyses);

    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (instruction.isTerminator() &&
          uniformity.hasDivergentTerminator(*instruction.getParent())) {
        forks.insert(&instruction);
      }
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr) continue;
      if (call->isIndirectCall() && uniformity.isDivergentUse(call->getCalledOperandUse()))
        forks.insert(call);
      llvm::Function* callee = call->getCalledFunction();
      if (!wanted.contains(callee)) continue;
      for (const auto [use, argument] : llvm::zip(call->args(), callee->args())) {
        if (uniformity.isDivergentUse(use) && divergent.insert(&argument).second)
          pending.insert(callee);
      }
    }
  }
  return forks;
}

}  // namespace ptxd::passes
