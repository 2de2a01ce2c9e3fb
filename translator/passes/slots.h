// Where a stopped lane keeps its values. All segments share the slots, so a kernel needs only as
// many as its fullest segment.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "translator/passes/segments.h"

namespace ptxd::passes {

class Slots {
 public:
  Slots(llvm::Function& kernel, llvm::ArrayRef<Segment> segments);

  // It becomes a register in Finish.
  llvm::AllocaInst* Variable(llvm::Type* type);

  void Save(llvm::IRBuilderBase& b, const llvm::BasicBlock* from, const Segment& to);
  // For lanes that stopped before one of these segments, whose sites are of one kind. They lie in
  // the same slots for all, and so does the result.
  llvm::SmallVector<llvm::Value*> Arguments(llvm::IRBuilderBase& b,
                                            llvm::ArrayRef<const Segment*> segments);
  void SetResult(llvm::IRBuilderBase& b, llvm::Value* result);
  // The builder is in the head's only predecessor, and the segment is not saved for again.
  void Restore(llvm::IRBuilderBase& b, const Segment& segment);

  // Call it once all edges are there. It replaces each segment's site by the result.
  void Finish();

 private:
  using Pool = llvm::DenseMap<llvm::Type*, std::vector<llvm::AllocaInst*>>;
  using Counts = llvm::DenseMap<llvm::Type*, size_t>;

  llvm::AllocaInst* Take(Pool& pool, llvm::Type* type, size_t index);
  void Assign(const Segment& segment);
  llvm::Value* Load(llvm::IRBuilderBase& b, llvm::AllocaInst* slot) const;

  llvm::Function& kernel_;
  // A slot in a register costs a phi at each segment, so many of both stay in memory.
  bool stay_in_memory_ = false;
  std::vector<llvm::AllocaInst*> variables_;
  Pool value_pool_;
  Pool argument_pool_;
  Pool result_pool_;
  // The slots of a segment's values, in their order.
  llvm::DenseMap<const Segment*, std::vector<llvm::AllocaInst*>> slots_;
  llvm::DenseMap<const llvm::Value*, llvm::AllocaInst*> last_slot_;
  // A value is now also defined where it is restored, so it becomes a variable.
  llvm::MapVector<llvm::Instruction*, llvm::AllocaInst*> homes_;
  std::vector<llvm::CallInst*> sites_;
};

}  // namespace ptxd::passes
