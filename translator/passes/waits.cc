#include "translator/passes/waits.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include <vector>

#include "translator/passes/markers.h"

namespace ptxd::passes {
namespace {

namespace match = llvm::PatternMatch;
using llvm::BasicBlock;
using llvm::Cycle;
using llvm::Instruction;
using llvm::Value;

// Follows what a cycle's polls decide: values, memory, and the way that a thread goes.
class Influence {
 public:
  Influence(const Cycle& cycle, const llvm::PostDominatorTree& joins)
      : cycle_(cycle), joins_(joins) {}

  void Add(const Instruction& instruction) {
    if (cycle_.contains(instruction.getParent()) && reached_.insert(&instruction).second) {
      pending_.push_back(&instruction);
    }
  }

  void AddLoads(unsigned space) {
    if (!spaces_.insert(space).second) return;
    for (const BasicBlock* block : cycle_.blocks()) {
      for (const Instruction& instruction : *block) {
        if (MayRead(instruction, space)) Add(instruction);
      }
    }
  }

  bool ReachesExit() {
    while (!pending_.empty()) {
      const Instruction& instruction = *pending_.back();
      pending_.pop_back();
      if (instruction.isTerminator() && instruction.getNumSuccessors() > 1 &&
          ControlsExit(*instruction.getParent())) {
        return true;
      }
      for (const llvm::User* user : instruction.users()) Add(*llvm::cast<Instruction>(user));
      if (const Value* pointer = Written(instruction)) {
        AddLoads(pointer->getType()->getPointerAddressSpace());
      } else if (IsOpaqueCall(instruction) && instruction.mayWriteToMemory()) {
        AddLoads(llvm::AMDGPUAS::FLAT_ADDRESS);
      }
    }
    return false;
  }

 private:
  static bool IsOpaqueCall(const Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call != nullptr && !llvm::isa<llvm::IntrinsicInst>(call) && !call->isInlineAsm() &&
           MarkerOf(*call) == Marker::kNone;
  }

  static const Value* Written(const Instruction& instruction) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
      return store->getPointerOperand();
    return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst, llvm::MemIntrinsic>(instruction)
               ? instruction.getOperand(0)
               : nullptr;
  }

  static bool MayRead(const Instruction& instruction, unsigned space) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr) {
      return llvm::isa<llvm::MemTransferInst>(instruction) ||
             (IsOpaqueCall(instruction) && instruction.mayReadFromMemory());
    }
    const unsigned own = load->getPointerAddressSpace();
    if (own == llvm::AMDGPUAS::CONSTANT_ADDRESS) return false;
    return own == space || own == llvm::AMDGPUAS::FLAT_ADDRESS ||
           space == llvm::AMDGPUAS::FLAT_ADDRESS;
  }

  // Adds all that lies between the fork and the place where its paths join.
  bool ControlsExit(const BasicBlock& fork) {
    const BasicBlock* join = joins_[&fork]->getIDom()->getBlock();
    for (std::vector<const BasicBlock*> ahead(llvm::succ_begin(&fork), llvm::succ_end(&fork));
         !ahead.empty();) {
      const BasicBlock* block = ahead.back();
      ahead.pop_back();
      if (!cycle_.contains(block)) return true;
      if (block == join) {
        for (const llvm::PHINode& phi : block->phis()) Add(phi);
      } else if (controlled_.insert(block).second) {
        for (const Instruction& instruction : *block) Add(instruction);
        llvm::append_range(ahead, llvm::successors(block));
      }
    }
    return false;
  }

  const Cycle& cycle_;
  const llvm::PostDominatorTree& joins_;
  llvm::DenseSet<const Instruction*> reached_;
  std::vector<const Instruction*> pending_;
  llvm::SmallDenseSet<unsigned> spaces_;
  Blocks controlled_;
};

const Value* Bits(const Value* value) {
  while (llvm::isa<llvm::BitCastInst, llvm::FreezeInst>(value) ||
         MarkerOf(*value) == Marker::kPoll) {
    value = llvm::cast<Instruction>(value)->getOperand(0);
  }
  return value;
}

// The proof that a cycle is lock-free: each round offers a compare-and-swap the value that was last
// seen in its word, and leaves if that succeeds.
class Retry {
 public:
  Retry(const Cycle& cycle, const llvm::AtomicCmpXchgInst& swap) : cycle_(cycle), swap_(swap) {}

  bool ExpectsLatest() const {
    const auto* address = llvm::dyn_cast<Instruction>(swap_.getPointerOperand());
    if (address != nullptr && cycle_.contains(address->getParent())) return false;
    const Value* expected = Bits(swap_.getCompareOperand());
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(expected);
    if (phi == nullptr || phi->getParent() != cycle_.getHeader()) return IsReloaded(expected);
    return llvm::all_of(phi->incoming_values(), [&](const llvm::Use& use) {
      return !cycle_.contains(phi->getIncomingBlock(use)) || IsSeen(Bits(use)) ||
             IsReloaded(Bits(use));
    });
  }

  bool LeavesOnSuccess(const BasicBlock& block) const {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) return false;
    return llvm::any_of(llvm::seq(2U), [&](unsigned i) {
      return !cycle_.contains(branch->getSuccessor(i)) &&
             SuccessMakes(branch->getCondition(), i == 0, 4);
    });
  }

 private:
  bool IsSeen(const Value* value) const {
    return match::match(value, match::m_ExtractValue<0>(match::m_Specific(&swap_)));
  }

  bool IsReloaded(const Value* value) const {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(value);
    return load != nullptr && load->getPointerOperand() == swap_.getPointerOperand() &&
           cycle_.contains(load->getParent());
  }

  bool SuccessMakes(const Value* condition, bool outcome, unsigned depth) const {
    const Value* a = nullptr;
    const Value* b = nullptr;
    if (const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(condition)) {
      a = Bits(compare->getOperand(0));
      b = Bits(compare->getOperand(1));
      if (!IsSeen(a)) std::swap(a, b);
      return IsSeen(a) && b == Bits(swap_.getCompareOperand()) &&
             compare->isTrueWhenEqual() == outcome;
    }
    const bool splits =
        outcome
            ? match::match(condition, match::m_LogicalOr(match::m_Value(a), match::m_Value(b)))
            : match::match(condition, match::m_LogicalAnd(match::m_Value(a), match::m_Value(b)));
    return splits && depth > 0 &&
           (SuccessMakes(a, outcome, depth - 1) || SuccessMakes(b, outcome, depth - 1));
  }

  const Cycle& cycle_;
  const llvm::AtomicCmpXchgInst& swap_;
};

bool IsLockFree(const Cycle& cycle, const llvm::DominatorTree& dominators) {
  if (!cycle.isReducible()) return false;
  const BasicBlock* last = nullptr;
  for (const BasicBlock* latch : llvm::predecessors(cycle.getHeader())) {
    if (cycle.contains(latch))
      last = last == nullptr ? latch : dominators.findNearestCommonDominator(last, latch);
  }
  // The blocks that every round runs, from the last to the first.
  std::vector<const BasicBlock*> exits;
  for (const auto* node = dominators[last]; cycle.contains(node->getBlock());
       node = node->getIDom()) {
    const BasicBlock* block = node->getBlock();
    if (llvm::any_of(llvm::successors(block),
                     [&](const BasicBlock* next) { return !cycle.contains(next); })) {
      exits.push_back(block);
    }
    for (const Instruction& instruction : *block) {
      const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
      if (swap == nullptr) continue;
      const Retry retry(cycle, *swap);
      if (retry.ExpectsLatest() && llvm::any_of(exits, [&](const BasicBlock* exit) {
            return retry.LeavesOnSuccess(*exit);
          })) {
        return true;
      }
    }
  }
  return false;
}

bool Polls(const Instruction& instruction) {
  const Marker marker = MarkerOf(instruction);
  return marker == Marker::kPause || (marker == Marker::kPoll && !instruction.use_empty());
}

}  // namespace

Blocks FindWaits(const Calls& calls) {
  const Calls::Bits polling = calls.Gather(
      [](llvm::Function& function) { return llvm::any_of(llvm::instructions(function), Polls); });
  Blocks headers;
  for (llvm::Function* function : calls.order()) {
    if (polling.lookup(function) == 0) continue;
    llvm::CycleInfo cycles;
    cycles.compute(*function);
    const llvm::DominatorTree dominators(*function);
    const llvm::PostDominatorTree joins(*function);
    for (const Cycle* outermost : cycles.toplevel_cycles()) {
      for (const Cycle* cycle : llvm::depth_first(outermost)) {
        Influence influence(*cycle, joins);
        for (const BasicBlock* block : cycle->blocks()) {
          for (const Instruction& instruction : *block) {
            if (MarkerOf(instruction) == Marker::kPoll) {
              influence.Add(instruction);
            } else if (Polls(instruction) || calls.Lookup(polling, instruction) != 0) {
              influence.Add(instruction);
              influence.AddLoads(llvm::AMDGPUAS::FLAT_ADDRESS);
            }
          }
        }
        if (influence.ReachesExit() && !IsLockFree(*cycle, dominators))
          headers.insert(cycle->getHeader());
      }
    }
  }
  return headers;
}

}  // namespace ptxd::passes
