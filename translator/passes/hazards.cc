#include "translator/passes/hazards.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include <bit>

#include "translator/passes/calls.h"
#include "translator/passes/markers.h"
#include "translator/passes/spans.h"
#include "translator/passes/uniformity.h"

namespace ptxd::passes {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

bool Publishes(const Instruction& instruction) {
  if (!llvm::isa<llvm::StoreInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst, llvm::MemIntrinsic>(
          instruction)) {
    return false;
  }
  const llvm::Value* pointer =
      instruction.getOperand(llvm::isa<llvm::StoreInst>(instruction) ? 1 : 0);
  return pointer->getType()->getPointerAddressSpace() != llvm::AMDGPUAS::PRIVATE_ADDRESS;
}

// Whether it is wrong for the lanes on `other` to stand still while those on `path` run.
bool Depends(const Spans::Path& path, const Spans::Path& other) {
  const auto both = [](Deeds a, Deeds wanted_a, Deeds b, Deeds wanted_b) {
    return (a & wanted_a) != 0 && (b & wanted_b) != 0;
  };
  return (path.apart & other.ahead & kMeets) != 0 ||
         both(path.apart, kWaits, other.ahead, kPublishes) ||
         both(path.apart, kAwaitsWrites, other.ahead, kPublishesAndEnds) ||
         both(path.ahead, kAwaitsWrites, other.apart, kPublishesAside);
}

bool IsHazard(llvm::ArrayRef<Spans::Path> paths) {
  Spans::Path earlier;
  for (const Spans::Path& path : paths) {
    if (Depends(path, earlier) || Depends(earlier, path)) return true;
    earlier = {earlier.apart | path.apart, earlier.ahead | path.ahead};
  }
  return false;
}

// Looks at the lanes of one warp, or at lanes of the two warps of a wave.
class Search {
 public:
  Search(const Calls& calls, Group group, Hazards& hazards)
      : calls_(calls), group_(group), hazards_(hazards) {
    summaries_ = calls.Gather([&](llvm::Function& function) {
      Deeds deeds = 0;
      for (const BasicBlock& block : function) {
        if (hazards.waits.contains(&block)) deeds |= kWaits | kAwaitsWrites;
        for (const Instruction& instruction : block) deeds |= Own(instruction).deeds;
      }
      return deeds;
    });
  }

  void Run(const llvm::TargetMachine& machine) {
    std::vector<llvm::Function*> functions = calls_.order();
    std::erase_if(functions, [&](const llvm::Function* function) {
      return (summaries_.at(function) & (kHasSite | kWaits)) == 0 ||
             // Calls that were not inlined are followed from their callers.
             (!function->hasKernelCallingConv() && !IsCalled(*function));
    });
    const auto forks = FindForks(functions, group_, machine);
    for (llvm::Function* function : functions) Examine(*function, forks);
  }

 private:
  bool IsCalled(const llvm::Function& function) const {
    return llvm::any_of(function.users(),
                        [](const llvm::User* user) {
                          const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
                          return call != nullptr && !Calls::IsSimple(*call);
                        }) ||
           has_blind_calls_;
  }

  Stretch Own(const Instruction& instruction) {
    if (Publishes(instruction)) return {kPublishes};
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr) return {};
    has_blind_calls_ |= call->isIndirectCall() && !Calls::IsSimple(*call);
    if (!IsSite(*call)) return {};
    const bool is_barrier = MarkerOf(*call) == Marker::kBlockSite;
    if (group_ == Group::kWave && !is_barrier) return {};
    Deeds deeds = kHasSite | (is_barrier ? kAwaitsWrites : 0);
    if (group_ == Group::kWave || !IsAligned(*call))
      deeds |= BitOf(is_barrier ? nullptr : call->getCalledFunction());
    return {deeds, !llvm::PatternMatch::match(MembersOf(*call), llvm::PatternMatch::m_AllOnes())};
  }

  // Kinds that share a bit can only seem to meet.
  Deeds BitOf(const llvm::Function* kind) {
    const size_t index = kinds_.try_emplace(kind, kinds_.size()).first->second;
    return Deeds{1} << (std::countr_zero(kMeets) + index % std::popcount(kMeets));
  }

  Deeds Called(const Instruction& instruction) const {
    const Deeds deeds = calls_.Lookup(summaries_, instruction);
    return deeds != 0 && Calls::IsSimple(llvm::cast<llvm::CallBase>(instruction))
               ? deeds & kPublishes
               : deeds;
  }

  void Examine(llvm::Function& function, const llvm::DenseSet<const Instruction*>& forks) {
    const Spans spans(function, hazards_.waits, [&](const Instruction& instruction) {
      return Own(instruction).Then({Called(instruction)});
    });
    for (BasicBlock& block : function) {
      llvm::SmallVector<Spans::Path, 2> paths;
      if (forks.contains(block.getTerminator())) paths = spans.PathsFrom(block);
      bool found = false;
      for (const Instruction& instruction : block) {
        const Deeds deeds = Called(instruction);
        if ((deeds & (kHasSite | kWaits)) != 0) hazards_.calls.insert(&instruction);
        found |= forks.contains(&instruction) && (deeds & (kMeets | kWaits)) != 0;
      }
      // Nothing says where lanes join in a cycle that has several entries.
      const llvm::Cycle* cycle = spans.cycles().getCycle(&block);
      if (cycle != nullptr && cycle->getHeader() == &block && !cycle->isReducible()) {
        found |= llvm::any_of(cycle->blocks(), [&](const BasicBlock* member) {
          return (spans.DeedsOf(*member) & (kHasSite | kAwaitsWrites)) != 0;
        });
      }
      if (!found && !IsHazard(paths)) continue;
      const bool is_new = hazards_.forks[&function].insert(&block);
      auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
      if (found || branch == nullptr || !(paths[0].is_ending || paths[1].is_ending)) {
        hazards_.has_only_endings = false;
        hazards_.within_warp |= group_ == Group::kWarp;
      } else if (is_new) {
        hazards_.endings.push_back({branch, paths[0].is_ending ? 0U : 1U});
      }
    }
  }

  const Calls& calls_;
  Group group_;
  Hazards& hazards_;
  llvm::DenseMap<const llvm::Function*, size_t> kinds_;
  bool has_blind_calls_ = false;
  Calls::Bits summaries_;
};

}  // namespace

Hazards FindHazards(llvm::Module& module, bool wave_has_two_warps,
                    const llvm::TargetMachine& machine) {
  if (llvm::all_of(module, [](const llvm::Function& function) {
        return MarkerOf(function) == Marker::kNone;
      }))
    return {};
  const Calls calls(module);
  Hazards hazards{.waits = FindWaits(calls)};
  Search(calls, Group::kWarp, hazards).Run(machine);
  if (wave_has_two_warps) Search(calls, Group::kWave, hazards).Run(machine);
  return hazards;
}

}  // namespace ptxd::passes
