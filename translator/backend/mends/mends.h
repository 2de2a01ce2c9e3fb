// Keeps LLVM 22's code generator from the wrong code that it is known to give, and from the
// hardware's faults that it does not know. A number such as #198412 is that of LLVM's pull request
// for the fault, which tells when its mend can go.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Target/TargetMachine.h>

#include "proto/target.h"

namespace ptxd::backend {

// Turns off the target's features and folds that are at fault.
void NarrowSubtarget(llvm::Function& function, const llvm::TargetMachine& machine);

// Leaves out the passes that are at fault, and adds those of ir.h and machine_code.h.
class MendedPassManager : public llvm::legacy::PassManager {
 public:
  explicit MendedPassManager(const Target& target) : target_(target) {}

  void add(llvm::Pass* pass) override;
  // Whether every mend has found its place among LLVM's passes.
  bool IsComplete() const;

 private:
  const Target& target_;
  uint32_t placed_ = 0;
};

}  // namespace ptxd::backend
