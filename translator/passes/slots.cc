#include "translator/passes/slots.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace ptxd::passes {
namespace {

using llvm::AllocaInst;
using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

constexpr size_t kMostSlotsTimesSegments = 4096;

PHINode* AsPhiOf(const Segment& segment, Instruction* value) {
  return value->getParent() == segment.head ? llvm::dyn_cast<PHINode>(value) : nullptr;
}

}  // namespace

Slots::Slots(llvm::Function& kernel, llvm::ArrayRef<Segment> segments) : kernel_(kernel) {
  for (const Segment& segment : segments) Assign(segment);
  size_t count = 0;
  for (const auto& [type, slots] : value_pool_) count += slots.size();
  stay_in_memory_ = count * segments.size() > kMostSlotsTimesSegments;
}

AllocaInst* Slots::Variable(llvm::Type* type) {
  return variables_.emplace_back(
      new AllocaInst(type, llvm::AMDGPUAS::PRIVATE_ADDRESS, "", kernel_.getEntryBlock().begin()));
}

AllocaInst* Slots::Take(Pool& pool, llvm::Type* type, size_t index) {
  std::vector<AllocaInst*>& slots = pool[type];
  if (index == slots.size()) slots.push_back(Variable(type));
  return slots[index];
}

// A value keeps its slot from segment to segment where it can, and then need not move.
void Slots::Assign(const Segment& segment) {
  if (segment.site != nullptr) {
    Counts next;
    for (const Value* argument : segment.site->args()) {
      last_slot_[argument] = Take(argument_pool_, argument->getType(), next[argument->getType()]++);
    }
  }
  std::vector<AllocaInst*>& slots = slots_[&segment];
  llvm::SmallPtrSet<const AllocaInst*, 32> taken;
  for (Instruction* value : segment.values) {
    if (AsPhiOf(segment, value) == nullptr && !homes_.contains(value))
      homes_[value] = Variable(value->getType());
    AllocaInst* last = last_slot_.lookup(value);
    slots.push_back(last != nullptr && taken.insert(last).second ? last : nullptr);
  }
  Counts next;
  for (auto [value, slot] : llvm::zip(segment.values, slots)) {
    if (slot != nullptr) continue;
    do {
      slot = Take(value_pool_, value->getType(), next[value->getType()]++);
    } while (!taken.insert(slot).second);
    last_slot_[value] = slot;
  }
}

Value* Slots::Load(llvm::IRBuilderBase& b, AllocaInst* slot) const {
  return b.CreateLoad(slot->getAllocatedType(), slot, stay_in_memory_);
}

void Slots::Save(llvm::IRBuilderBase& b, const llvm::BasicBlock* from, const Segment& to) {
  for (const auto [value, slot] : llvm::zip(to.values, slots_.at(&to))) {
    const PHINode* phi = AsPhiOf(to, value);
    b.CreateStore(phi != nullptr ? phi->getIncomingValueForBlock(from) : value, slot,
                  stay_in_memory_);
  }
}

llvm::SmallVector<Value*> Slots::Arguments(llvm::IRBuilderBase& b,
                                           llvm::ArrayRef<const Segment*> segments) {
  llvm::SmallVector<Value*> arguments;
  for (const Value* argument : segments[0]->site->args()) {
    const auto given = llvm::map_range(segments, [i = arguments.size()](const Segment* segment) {
      return llvm::cast<PHINode>(segment->site->getArgOperand(i))->getIncomingValue(0);
    });
    const bool is_fixed = llvm::isa<llvm::Constant>(*given.begin()) && llvm::all_equal(given);
    arguments.push_back(is_fixed ? *given.begin() : Load(b, last_slot_.at(argument)));
  }
  return arguments;
}

void Slots::SetResult(llvm::IRBuilderBase& b, Value* result) {
  if (result->getType()->isEmptyTy()) return;
  b.CreateStore(result, Take(result_pool_, result->getType(), 0), stay_in_memory_);
}

void Slots::Restore(llvm::IRBuilderBase& b, const Segment& segment) {
  if (segment.site != nullptr) sites_.push_back(segment.site);
  for (const auto [value, slot] : llvm::zip(segment.values, slots_.at(&segment))) {
    if (PHINode* phi = AsPhiOf(segment, value)) {
      const bool is_argument = segment.site != nullptr;
      phi->removeIncomingValueIf([](unsigned) { return true; }, /*DeletePHIIfEmpty=*/false);
      phi->addIncoming(is_argument ? llvm::PoisonValue::get(phi->getType()) : Load(b, slot),
                       b.GetInsertBlock());
    } else {
      b.CreateStore(Load(b, slot), homes_.lookup(value));
    }
  }
}

void Slots::Finish() {
  llvm::IRBuilder<> b(kernel_.getContext());
  for (const auto [value, home] : homes_) {
    for (llvm::Use& use : llvm::make_early_inc_range(value->uses())) {
      auto* user = llvm::cast<Instruction>(use.getUser());
      if (auto* phi = llvm::dyn_cast<PHINode>(user))
        user = phi->getIncomingBlock(use)->getTerminator();
      if (user->getParent() == value->getParent()) continue;
      b.SetInsertPoint(user);
      use.set(b.CreateLoad(value->getType(), home));
    }
    b.SetInsertPoint(*value->getInsertionPointAfterDef());
    b.CreateStore(value, home);
  }
  for (llvm::CallInst* site : sites_) {
    b.SetInsertPoint(site);
    if (!site->use_empty())
      site->replaceAllUsesWith(Load(b, Take(result_pool_, site->getType(), 0)));
    site->eraseFromParent();
  }
  std::erase_if(variables_,
                [](const AllocaInst* variable) { return !llvm::isAllocaPromotable(variable); });
  llvm::DominatorTree dominators(kernel_);
  llvm::PromoteMemToReg(variables_, dominators);
}

}  // namespace ptxd::passes
