#include "translator/lower/matrix/finish.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "translator/lower/matrix/accumulators.h"
#include "translator/lower/matrix/addresses.h"
#include "translator/lower/matrix/convergence.h"
#include "translator/lower/matrix/hardware.h"
#include "translator/lower/matrix/movement.h"
#include "translator/lower/matrix/pairs.h"
#include "translator/lower/matrix/portable.h"
#include "translator/lower/matrix/words.h"
#include "translator/passes/assembly.h"
#include "translator/passes/markers.h"

namespace ptxd::lower {
namespace matrix {
namespace {

using llvm::Instruction;
using llvm::Value;

// The end of the outermost preheader before which the words can be made, or else `place`.
Instruction* OutOfLoops(const Convergence& convergence, llvm::ArrayRef<Value*> words,
                        Instruction* place) {
  for (const llvm::Loop* loop = convergence.loops().getLoopFor(place->getParent()); loop != nullptr;
       loop = loop->getParentLoop()) {
    llvm::BasicBlock* entry = loop->getLoopPreheader();
    bool has_changed = false;
    if (entry == nullptr || !convergence.IsWhole(entry) || !llvm::all_of(words, [&](Value* word) {
          return loop->makeLoopInvariant(word, has_changed);
        })) {
      break;
    }
    place = entry->getTerminator();
  }
  return place;
}

// Brings A and B into the hardware's layouts.
class Factors {
 public:
  Factors(Emitter& e, Mover& mover, Addresses& addresses, const Convergence& convergence,
          const Layout& sums, Origins origins)
      : e_(e),
        mover_(mover),
        addresses_(addresses),
        convergence_(convergence),
        sums_(sums),
        origins_(std::move(origins)) {}

  // `bits` are those of the fragment's registers.
  Values Convert(Values words, const Bits& bits, Layout to, Instruction* before) {
    for (Value*& word : words) word = WithoutCasts(word);
    for (const Bit bit : {kTile, kChunk}) {
      if (!llvm::is_contained(bits, bit)) to = to.Without(bit);
    }
    Values& converted = converted_[{words, to.lane}];
    if (!converted.empty() && Dominates(convergence_.dominators(), converted.back(), before)) {
      return converted;
    }
    converted = !bits.empty() && bits.front() == kTile ? FromSums(words, to, before) : Values();
    if (converted.empty()) converted = Reload(words, Layout::Ptx(bits), to, before);
    if (converted.empty())
      converted = addresses_.Reload(e_, mover_, words, Layout::Ptx(bits), to, before);
    if (converted.empty()) {
      e_.SetInsertPoint(to.size() > words.size() ? before
                                                 : OutOfLoops(convergence_, words, before));
      converted = mover_.Rearrange(AsWords(e_, words), Layout::Ptx(bits), to);
    }
    return converted;
  }

 private:
  // What was computed from sums need not pass through the PTX layout. Empty for anything else.
  Values FromSums(const Values& words, const Layout& to, Instruction* user) {
    Values sources;
    for (size_t i = 0; i < words.size(); i += 2) {
      const auto origin = origins_.find({words[i], words[i + 1]});
      if (origin == origins_.end()) return {};
      sources.append(origin->second);
    }
    Layout from = sums_.Without(kChunk);
    if (words.size() == 4) from.registers.push_back(kChunk);
    e_.SetInsertPoint(user);
    return mover_.Rearrange(sources, from, to);
  }

  // What ldmatrix gives is loaded straight into the new layout. Empty if that cannot be done.
  Values Reload(const Values& words, const Layout& from, const Layout& to, Instruction* user) {
    llvm::SmallVector<PendingLoad, 4> loads;
    llvm::SmallVector<SharedTile, 4> tiles;
    for (Value* word : words) {
      auto* element = llvm::dyn_cast<llvm::ExtractElementInst>(word);
      const auto load = element ? PendingLoad::Of(element->getVectorOperand()) : std::nullopt;
      if (!load) return {};
      loads.push_back(*load);
      tiles.push_back(addresses_.TileOf(*load, IndexOfWord(word)));
      if (load->call->getParent() != loads[0].call->getParent() ||
          load->transposed() != loads[0].transposed()) {
        return {};
      }
    }
    const auto [first, last] = std::ranges::minmax(
        loads, [](PendingLoad a, PendingLoad b) { return ComesBefore(a.call, b.call); });
    if (!MayDelayLoad(first.call, last.call)) return {};
    // The new layout may take twice the registers, so they are filled late.
    e_.SetInsertPoint(MayDelayLoad(last.call, user) ? user : last.call);
    return mover_.Load(tiles, last.transposed(), from, to);
  }

  Emitter& e_;
  Mover& mover_;
  Addresses& addresses_;
  const Convergence& convergence_;
  const Layout sums_;
  const Origins origins_;
  std::map<std::pair<Values, Bits>, Values> converted_;
};

void EmitInHardware(Emitter& e, const Hardware& hardware, Factors& factors, const Group& group) {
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
  const Values a =
      factors.Convert(last.a(), a_bits, hardware.LayoutOfA(last.product.chunks), last.call);
  b = factors.Convert(b, b_bits, hardware.LayoutOfB(last.product.chunks), last.call);
  e.SetInsertPoint(last.call);
  const Values d = hardware.Multiply(last.product, a, b, c);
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
  passes::EmitObstacle(e)->setOnlyAccessesInaccessibleMemory();
}

void DeleteUnusedCasts(Value* word) {
  for (llvm::User* user : llvm::make_early_inc_range(word->users())) {
    auto* cast = llvm::dyn_cast<llvm::BitCastInst>(user);
    if (cast != nullptr && cast->use_empty()) cast->eraseFromParent();
  }
}

void EmitLoad(Emitter& e, Mover& mover, Addresses& addresses, const PendingLoad& load) {
  e.SetInsertPoint(load.call);
  const Layout layout = Layout::Ptx({});
  for (llvm::User* word : llvm::make_early_inc_range(load.call->users())) {
    DeleteUnusedCasts(word);
    if (!word->use_empty()) {
      const SharedTile tile = addresses.TileOf(load, IndexOfWord(word));
      word->replaceAllUsesWith(mover.Load(tile, load.transposed(), layout, layout)[0]);
    }
    llvm::cast<Instruction>(word)->eraseFromParent();
  }
  load.call->eraseFromParent();
}

// nvcc loads scales anew after each ldmatrix, and each copy would be moved between lanes.
void ShareLoads(llvm::BasicBlock& block) {
  std::map<std::tuple<const Value*, int64_t, const llvm::Type*>, Value*> loaded;
  for (Instruction& instruction : llvm::make_early_inc_range(block)) {
    if (instruction.mayWriteToMemory() && !passes::IsSite(instruction)) loaded.clear();
    auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    if (load == nullptr || !load->isSimple() || load->getPointerAddressSpace() != kLdsSpace)
      continue;
    int64_t offset = 0;
    const Value* base = llvm::GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset,
                                                               block.getDataLayout());
    if (const auto* cast = llvm::dyn_cast<llvm::IntToPtrInst>(base)) base = cast->getOperand(0);
    const auto [earlier, is_new] = loaded.try_emplace({base, offset, load->getType()}, load);
    if (is_new) continue;
    load->replaceAllUsesWith(earlier->second);
    load->eraseFromParent();
  }
}

// A sum is never a signaling NaN, so `min` and `max` need not quiet it.
void TakeAsQuiet(const PendingProduct& product) {
  for (Value* word : product.call->users()) {
    for (const llvm::Use* use : UsesOf(word)) {
      auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(use->getUser());
      if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::canonicalize ||
          !call->getType()->isFloatTy())
        continue;
      call->replaceAllUsesWith(use->get());
      call->eraseFromParent();
    }
  }
}

// A sparse wave's twin follows its warp everywhere. Two warps must be seen to keep together.
bool HasWholeWaves(Emitter& e, llvm::Function& function, Convergence& convergence,
                   const Convergence::Blocks& products) {
  if (!e.target().has_mfma() || !function.hasKernelCallingConv()) return false;
  if (e.unit().layout == WarpLayout::kSparse) return e.unit().allows_twins;
  const auto [x, y, z] = e.function().required_block;
  const bool are_full = x != 0 && uint64_t{x} * y * z % 64 == 0;
  if (!(are_full || e.unit().allows_twins) || !convergence.RequireAllLanes(function, products))
    return false;
  if (!are_full) function.addFnAttr(passes::kNeedsWholeWaves);
  return true;
}

void Emit(Emitter& e, llvm::Function& function, const std::vector<PendingProduct>& products,
          const std::vector<PendingLoad>& loads) {
  llvm::SplitAllCriticalEdges(function);
  Convergence::Blocks blocks;
  for (const PendingProduct& product : products) {
    if (blocks.insert(product.call->getParent()).second) ShareLoads(*product.call->getParent());
  }
  Convergence convergence(function, blocks);
  const Hardware hardware(e, !products.empty() && HasWholeWaves(e, function, convergence, blocks));
  Mover mover(
      e, [&](Value* address) { return OutOfLoops(convergence, address, &*e.GetInsertPoint()); });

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
    if (!e.unit().flushes_f32 && product.product.d == ptx::Type::kF32) TakeAsQuiet(product);
    if (blocks.erase(block)) KeepIdleWavesOut(e, block);
  }
  Origins origins =
      ConvertAccumulators(e, mover, convergence, hardware.LayoutOfSums(), in_hardware);
  Addresses addresses(convergence);
  Factors factors(e, mover, addresses, convergence, hardware.LayoutOfSums(), std::move(origins));
  if (hardware.TakesTwo()) {
    for (const Group& group : Pair(in_hardware)) EmitInHardware(e, hardware, factors, group);
  } else {
    for (const PendingProduct& product : in_hardware)
      EmitInHardware(e, hardware, factors, {product});
  }
  for (const PendingLoad& load : loads) EmitLoad(e, mover, addresses, load);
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
  matrix::Emit(e, function, products, loads);
  for (llvm::Function* callee : callees) callee->eraseFromParent();
}

}  // namespace ptxd::lower
