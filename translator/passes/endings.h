// Makes threads that write and end do so before the other lanes of their wave go on to a barrier or
// a wait. That is far cheaper than the scheduler.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/Instructions.h>

namespace ptxd::passes {

// One way of a conditional branch, which leads to no barrier and no wait.
struct Ending {
  llvm::BranchInst* branch;
  unsigned way;
};

// Each gets a copy of its code. It does nothing and returns false if those would outgrow the
// module, or would part the threads that must run an instruction together.
bool RunEndingsFirst(llvm::ArrayRef<Ending> endings);

}  // namespace ptxd::passes
