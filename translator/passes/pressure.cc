#include "translator/passes/pressure.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include <algorithm>
#include <map>
#include <vector>

namespace ptxd::passes {
namespace {

using llvm::Instruction;

// A compute unit has about this many registers, over all its lanes.
constexpr unsigned kRegisters = 131072;

// Casts and addresses cost nothing, or are cheap to make again.
unsigned Words(const Instruction& value) {
  if (llvm::isa<llvm::CastInst, llvm::GetElementPtrInst, llvm::PHINode, llvm::ExtractElementInst>(
          value))
    return 0;
  return value.getType()->getPrimitiveSizeInBits() / 32;
}

// Walks the block as if it had that many registers, and gives the values that lose theirs: always
// the one that is needed last. `peak` is the most words that no scheduler can keep from being
// alive.
std::vector<Instruction*> Victims(llvm::BasicBlock& block, unsigned registers, unsigned& peak) {
  llvm::DenseMap<const llvm::Value*, unsigned> last_use;
  for (const auto [place, instruction] : llvm::enumerate(block)) {
    for (const llvm::Value* operand : instruction.operands()) last_use[operand] = place;
  }
  std::vector<Instruction*> victims;
  std::multimap<unsigned, Instruction*> live;
  unsigned words = 0;
  for (auto [place, instruction] : llvm::enumerate(block)) {
    for (; !live.empty() && live.begin()->first <= place; live.erase(live.begin()))
      words -= Words(*live.begin()->second);
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_sched_barrier)
      peak = std::max(peak, words);
    if (Words(instruction) == 0 || instruction.isUsedOutsideOfBlock(&block)) continue;
    live.emplace(last_use.lookup(&instruction), &instruction);
    for (words += Words(instruction); words > registers; live.erase(std::prev(live.end()))) {
      words -= Words(*victims.emplace_back(live.rbegin()->second));
    }
  }
  return victims;
}

void Spill(Instruction& value, llvm::Value* slot) {
  llvm::IRBuilder<> b(value.getContext());
  for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
    auto* user = llvm::cast<Instruction>(use.getUser());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user))
      user = phi->getIncomingBlock(use)->getTerminator();
    b.SetInsertPoint(user);
    use.set(b.CreateLoad(value.getType(), slot, /*isVolatile=*/true));
  }
  b.SetInsertPoint(value.getNextNode());
  b.CreateStore(&value, slot, /*isVolatile=*/true);
}

// Values of a type that are not alive together share a slot.
void SpillAll(llvm::BasicBlock& block, std::vector<Instruction*> victims) {
  llvm::DenseMap<const llvm::Value*, unsigned> places;
  for (const auto [place, instruction] : llvm::enumerate(block)) places[&instruction] = place;
  std::ranges::sort(victims, {}, [&](const Instruction* victim) { return places.at(victim); });
  llvm::DenseMap<const llvm::Type*, std::multimap<unsigned, llvm::Value*>> free_from;
  for (Instruction* victim : victims) {
    unsigned last = 0;
    for (const llvm::User* user : victim->users()) {
      last = std::max(last, llvm::isa<llvm::PHINode>(user) ? UINT32_MAX : places.at(user));
    }
    auto& slots = free_from[victim->getType()];
    llvm::Value* slot = nullptr;
    if (!slots.empty() && slots.begin()->first < places.at(victim)) {
      slot = slots.extract(slots.begin()).mapped();
    } else {
      slot = new llvm::AllocaInst(victim->getType(), llvm::AMDGPUAS::PRIVATE_ADDRESS, "",
                                  block.getParent()->getEntryBlock().begin());
    }
    slots.emplace(last, slot);
    Spill(*victim, slot);
  }
}

}  // namespace

void BoundPressure(llvm::Module& module, const Target& target) {
  for (llvm::Function& function : module) {
    unsigned threads = 1024;
    function.getFnAttribute("amdgpu-flat-work-group-size")
        .getValueAsString()
        .split(',')
        .second.getAsInteger(10, threads);
    const unsigned registers = std::min(8 * target.wave_size, kRegisters / threads);
    for (llvm::BasicBlock& block : function) {
      if (block.size() <= registers) continue;
      unsigned peak = 0;
      Victims(block, UINT32_MAX, peak);
      if (peak <= registers * 3 / 2) continue;
      SpillAll(block, Victims(block, registers * 3 / 4, peak));
    }
  }
}

}  // namespace ptxd::passes
