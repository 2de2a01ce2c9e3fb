#include "translator/lower/matrix/finish.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "translator/lower/matrix/accumulators.h"
#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/hardware.h"
#include "translator/lower/matrix/movement.h"
#include "translator/lower/matrix/portable.h"
#include "translator/lower/matrix/words.h"
#include "translator/passes/markers.h"

namespace ptxd::lower {
namespace matrix {
namespace {

using llvm::Instruction;
using llvm::Value;

// How many products ahead a partner with the same A is looked for.
constexpr size_t kPartnerDistance = 16;

bool MayDelayLoad(const Instruction* from, const Instruction* to) {
  return from->getParent() == to->getParent() &&
         std::none_of(from->getIterator(), to->getIterator(), [](const Instruction& between) {
           return between.mayWriteToMemory() && !passes::IsSite(between);
         });
}

// Brings A and B into the hardware's layouts.
class Factors {
 public:
  Factors(Emitter& e, Mover& mover, const Convergence& convergence)
      : e_(e), mover_(mover), convergence_(convergence) {}

  // `bits` are those of the fragment's registers.
  Values Convert(Values words, const Bits& bits, Layout to, Instruction* before) {
    for (Value*& word : words) word = WithoutCasts(word);
    for (const Bit bit : {kTile, kChunk}) {
      if (!llvm::is_contained(bits, bit)) to = to.Without(bit);
    }
    Values& converted = converted_[{words, to.lane}];
    if (!converted.empty() && convergence_.dominators().dominates(converted.back(), before)) {
      return converted;
    }
    converted = Reload(words, Layout::Ptx(bits), to, before);
    if (converted.empty()) {
      e_.SetInsertPoint(to.size() > words.size() ? before : OutOfLoops(words, before));
      converted = mover_.Rearrange(AsWords(e_, words), Layout::Ptx(bits), to);
    }
    return converted;
  }

 private:
  // What ldmatrix gives is loaded straight into the new layout. Empty if that cannot be done.
  Values Reload(const Values& words, const Layout& from, const Layout& to, Instruction* user) {
    llvm::SmallVector<PendingLoad, 4> loads;
    llvm::SmallVector<SharedTile, 4> tiles;
    for (Value* word : words) {
      auto* element = llvm::dyn_cast<llvm::ExtractElementInst>(word);
      const auto load = element ? PendingLoad::Of(element->getVectorOperand()) : std::nullopt;
      if (!load) return {};
      loads.push_back(*load);
      tiles.push_back(load->Tile(IndexOfWord(word)));
      if (load->call->getParent() != loads[0].call->getParent() ||
          load->transposed() != loads[0].transposed()) {
        return {};
      }
    }
    const auto [first, last] = std::ranges::minmax(
        loads, [](PendingLoad a, PendingLoad b) { return a.call->comesBefore(b.call); });
    if (!MayDelayLoad(first.call, last.call)) return {};
    // The new layout may take twice the registers, so they are filled late.
    e_.SetInsertPoint(MayDelayLoad(last.call, user) ? user : last.call);
    return mover_.Load(tiles, last.transposed(), from, to);
  }

  Instruction* OutOfLoops(const Values& words, Instruction* place) const {
    for (const llvm::Loop* loop = convergence_.loops().getLoopFor(place->getParent());
         loop != nullptr; loop = loop->getParentLoop()) {
      llvm::BasicBlock* entry = loop->getLoopPreheader();
      if (entry == nullptr || !convergence_.IsWhole(entry) ||
          !llvm::all_of(words, [&](const Value* word) { return loop->isLoopInvariant(word); })) {
        break;
      }
      place = entry->getTerminator();
    }
    return place;
  }

  Emitter& e_;
  Mover& mover_;
  const Convergence& convergence_;
  std::map<std::pair<Values, Bits>, Values> converted_;
};

// Products that are emitted as one, where the last of them stands.
using Group = llvm::SmallVector<PendingProduct, 2>;

bool CanWaitFor(const PendingProduct& first, const PendingProduct& second) {
  const auto factor = [](const PendingProduct& product) {
    return llvm::map_to_vector(product.a(), WithoutCasts);
  };
  const auto is_later = [&](const llvm::User* user) {
    const auto* use = llvm::cast<Instruction>(user);
    return use->getParent() != second.call->getParent() || llvm::isa<llvm::PHINode>(use) ||
           second.call->comesBefore(use);
  };
  return first.call->getParent() == second.call->getParent() && first.product == second.product &&
         factor(first) == factor(second) && llvm::all_of(first.call->users(), is_later);
}

std::vector<Group> Pair(const Target& target, llvm::ArrayRef<PendingProduct> products) {
  std::vector<Group> groups(products.size());
  for (size_t i = 0; i < products.size(); ++i) {
    size_t place = i;
    if (HardwareTakesTwo(target) && groups[i].empty()) {
      for (size_t j = i + 1; place == i && j < products.size() && j <= i + kPartnerDistance; ++j) {
        if (groups[j].empty() && CanWaitFor(products[i], products[j])) place = j;
      }
    }
    groups[place].push_back(products[i]);
  }
  std::erase_if(groups, [](const Group& group) { return group.empty(); });
  return groups;
}

void EmitInHardware(Emitter& e, Factors& factors, const Group& group) {
  const PendingProduct& last = group.back();
  Bits a_bits = {kTile};
  Bits b_bits;
  if (last.product.chunks == 2) {
    a_bits.push_back(kChunk);
    b_bits.push_back(kChunk);
  }
  if (group.size() == 2) b_bits.push_back(kTile);
  Values b;
  Values c;
  for (const PendingProduct& product : group) {
    b.append(product.b());
    c.push_back(product.c());
  }
  const Values a = factors.Convert(last.a(), a_bits, HardwareLayoutOfA(e.target()), last.call);
  b = factors.Convert(b, b_bits, HardwareLayoutOfB(e.target()), last.call);
  e.SetInsertPoint(last.call);
  const Values d = MultiplyInHardware(e, last.product, a, b, c);
  for (const auto [product, sums] : llvm::zip(group, d)) {
    product.call->replaceAllUsesWith(sums);
    product.call->eraseFromParent();
  }
}

void EmitPortably(Emitter& e, const PendingProduct& product) {
  e.SetInsertPoint(product.call);
  const Values c = Split(e, product.c());
  product.call->replaceAllUsesWith(
      Join(e, MultiplyPortably(e, product.product, product.a(), product.b(), c)));
  product.call->eraseFromParent();
}

// LLVM lets a wave with no active lane run through a short block, unless that holds assembly.
void KeepIdleWavesOut(Emitter& e, llvm::BasicBlock* block) {
  e.SetInsertPoint(block->getFirstInsertionPt());
  auto* type = llvm::FunctionType::get(e.getVoidTy(), false);
  llvm::CallInst* call = e.CreateCall(llvm::InlineAsm::get(type, "", "", true));
  call->setOnlyAccessesInaccessibleMemory();
  call->setDoesNotThrow();
}

void EmitProducts(Emitter& e, Mover& mover, llvm::Function& function,
                  const std::vector<PendingProduct>& products) {
  llvm::SplitAllCriticalEdges(function);
  Convergence::Blocks blocks;
  for (const PendingProduct& product : products) blocks.insert(product.call->getParent());
  const Convergence convergence(function, blocks);

  // A warp that waits elsewhere has values in registers that LLVM takes for free, which MFMA would
  // overwrite. A function cannot know where its caller's other warp is.
  const auto may_harm_other_warp = [&](const llvm::BasicBlock* block) {
    return e.unit().layout == WarpLayout::kPaired &&
           !(function.hasKernelCallingConv() && convergence.IsUndivided(block));
  };
  std::vector<PendingProduct> in_hardware;
  for (const PendingProduct& product : products) {
    llvm::BasicBlock* block = product.call->getParent();
    if (may_harm_other_warp(block)) {
      e.unit().gains_from_sparse = true;
      EmitPortably(e, product);
      continue;
    }
    in_hardware.push_back(product);
    if (blocks.erase(block)) KeepIdleWavesOut(e, block);
  }
  ConvertAccumulators(e, mover, convergence, in_hardware);
  Factors factors(e, mover, convergence);
  for (const Group& group : Pair(e.target(), in_hardware)) EmitInHardware(e, factors, group);
}

void DeleteUnusedCasts(Value* word) {
  for (llvm::User* user : llvm::make_early_inc_range(word->users())) {
    auto* cast = llvm::dyn_cast<llvm::BitCastInst>(user);
    if (cast != nullptr && cast->use_empty()) cast->eraseFromParent();
  }
}

void EmitLoad(Emitter& e, Mover& mover, const PendingLoad& load) {
  e.SetInsertPoint(load.call);
  const Layout layout = Layout::Ptx({});
  for (llvm::User* word : llvm::make_early_inc_range(load.call->users())) {
    DeleteUnusedCasts(word);
    if (!word->use_empty()) {
      const SharedTile tile = load.Tile(IndexOfWord(word));
      word->replaceAllUsesWith(mover.Load(tile, load.transposed(), layout, layout)[0]);
    }
    llvm::cast<Instruction>(word)->eraseFromParent();
  }
  load.call->eraseFromParent();
}

}  // namespace
}  // namespace matrix

void FinishMatrixCode(Emitter& e, llvm::Function& function) {
  llvm::SmallPtrSet<llvm::Function*, 8> callees;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const auto* call = matrix::AsPending(&instruction, ""))
      callees.insert(call->getCalledFunction());
  }
  if (callees.empty()) return;

  std::vector<matrix::PendingProduct> products;
  std::vector<matrix::PendingLoad> loads;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
    for (llvm::Instruction& instruction : *block) {
      if (const auto product = matrix::PendingProduct::Of(instruction))
        products.push_back(*product);
      if (const auto load = matrix::PendingLoad::Of(&instruction)) loads.push_back(*load);
    }
  }
  matrix::Mover mover(e);
  if (!products.empty()) matrix::EmitProducts(e, mover, function, products);
  for (const matrix::PendingLoad& load : loads) matrix::EmitLoad(e, mover, load);
  for (llvm::Function* callee : callees) callee->eraseFromParent();
}

}  // namespace ptxd::lower
