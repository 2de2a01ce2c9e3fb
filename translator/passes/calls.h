// Which functions a call may reach, and what they do in all.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>

#include <cstdint>
#include <vector>

namespace ptxd::passes {

class Calls {
 public:
  using Callees = llvm::SmallVector<llvm::Function*, 1>;

  explicit Calls(llvm::Module& module);

  // Those with a body. Empty unless the instruction is a call.
  Callees CalleesOf(const llvm::Instruction& instruction) const;
  // Says that the call through a pointer reaches no function with a site or a wait.
  static void MarkSimple(llvm::CallBase& call);
  static bool IsSimple(const llvm::CallBase& call);

  // Callees come before their callers, but for those in a recursion.
  const std::vector<llvm::Function*>& order() const { return order_; }
  // Whether it may call itself, through others too.
  bool IsRecursive(const llvm::Function& function) const { return recursive_.contains(&function); }

  // For each function, the union of `own` over itself and all that it may call.
  using Bits = llvm::DenseMap<const llvm::Function*, uint64_t>;
  Bits Gather(llvm::function_ref<uint64_t(llvm::Function&)> own) const;
  uint64_t Lookup(const Bits& bits, const llvm::Instruction& call) const;

 private:
  llvm::DenseMap<const llvm::FunctionType*, Callees> address_taken_;
  llvm::DenseMap<const llvm::Function*, Callees> callers_;
  std::vector<llvm::Function*> order_;
  llvm::DenseSet<const llvm::Function*> recursive_;
};

}  // namespace ptxd::passes
