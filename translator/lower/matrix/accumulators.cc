#include "translator/lower/matrix/accumulators.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/Local.h>

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "translator/lower/matrix/hardware.h"
#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

// Of the fragments that a search for a product's result goes through.
constexpr size_t kMaxSearch = 64;

// Two words hold f16, which has both columns of a lane in one.
Layout ForSize(const Layout& layout, size_t words) {
  return words == 2 ? layout.Without(kChunk) : layout;
}

Layout PtxLayout(size_t words) { return ForSize(Layout::Ptx({kChunk, kTile}), words); }

Values OperandOfEach(const Values& words, unsigned index) {
  Values operands;
  for (Value* word : words) {
    operands.push_back(WithoutCasts(llvm::cast<Instruction>(word)->getOperand(index)));
  }
  return operands;
}

Values Incoming(const Values& phis, const BasicBlock* from) {
  Values words;
  for (Value* phi : phis) {
    words.push_back(WithoutCasts(llvm::cast<PHINode>(phi)->getIncomingValueForBlock(from)));
  }
  return words;
}

BasicBlock* BlockOf(const Values& words) { return llvm::cast<Instruction>(words[0])->getParent(); }

// Whether the words come from one multiplication or flush each, as when attention rescales its
// sums. If so, the number of its operands.
unsigned ScalingOperands(const Values& words) {
  const auto operands = [&](const Value* word) -> unsigned {
    if (word->getType() != words[0]->getType() || !word->hasOneUse()) return 0;
    if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(word)) {
      return call->getIntrinsicID() == llvm::Intrinsic::canonicalize ? 1 : 0;
    }
    return llvm::Operator::getOpcode(word) == Instruction::FMul ? 2 : 0;
  };
  return llvm::all_equal(llvm::map_range(words, operands)) ? operands(words[0]) : 0;
}

bool IsZeroOrUndefined(const Value* word) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(word);
  return constant != nullptr && (constant->isNullValue() || llvm::isa<llvm::UndefValue>(constant));
}

// A fragment is the list of its words in the PTX layout, without casts. One that is "held" has a
// vector in the hardware's layout, from which its words are made at the end if they still have
// uses.
class Converter {
 public:
  Converter(Emitter& e, Mover& mover, const Convergence& convergence)
      : e_(e), mover_(mover), convergence_(convergence) {}

  void Run(llvm::ArrayRef<PendingProduct> products) {
    for (const PendingProduct& product : products) {
      Values words(ptx::Bits(product.product.d) / 8);
      for (llvm::User* word : product.call->users()) words[IndexOfWord(word)] = word;
      Hold(words, product.call);
    }
    for (const PendingProduct& product : products) {
      Values words(ptx::Bits(product.product.c) / 8);
      for (size_t i = 0; i < words.size(); ++i) {
        words[i] = WithoutCasts(llvm::findScalarElement(product.c(), i));
      }
      unused_.emplace_back(product.c().get());
      product.c().set(Convert(words, product.call));
    }
    // It grows as it is read.
    for (size_t i = 0; i < joins_.size(); ++i) Connect(Values(joins_[i]));
    DeleteUnused();
    for (const Held& held : order_) Restore(held);
  }

 private:
  struct Held {
    Instruction* vector;
    llvm::SmallVector<llvm::WeakVH, 4> words;
  };

  void Hold(const Values& words, Instruction* vector) {
    held_[words] = vector;
    order_.push_back({vector, {words.begin(), words.end()}});
  }

  // Whether the words are phis at which all lanes arrive by the same edge.
  bool IsJoin(const Values& words) const {
    const auto is_phi = [&](const Value* word) {
      return llvm::isa<PHINode>(word) && llvm::cast<PHINode>(word)->getParent() == BlockOf(words);
    };
    const auto is_together = [&](const BasicBlock* block) {
      return convergence_.IsSteady(block) || convergence_.IsWhole(block);
    };
    return llvm::all_of(words, is_phi) && is_together(BlockOf(words)) &&
           llvm::all_of(llvm::predecessors(BlockOf(words)), is_together);
  }

  bool MayComeFromProduct(const Values& start) const {
    std::set<Values> seen;
    for (std::vector<Values> pending = {start}; !pending.empty() && seen.size() < kMaxSearch;) {
      const Values words = std::move(pending.back());
      pending.pop_back();
      if (held_.contains(words)) return true;
      if (!seen.insert(words).second) continue;
      for (unsigned i = ScalingOperands(words); i-- > 0;) {
        pending.push_back(OperandOfEach(words, i));
      }
      if (!IsJoin(words)) continue;
      for (const BasicBlock* from : llvm::predecessors(BlockOf(words))) {
        pending.push_back(Incoming(words, from));
      }
    }
    return false;
  }

  // A path may pass no product, and then the warp may lack lanes. Zeros are right even so.
  bool CanHoldJoin(const Values& phis, std::set<Values>& seen) const {
    if (seen.contains(phis)) return true;
    if (seen.size() == kMaxSearch || !IsJoin(phis) || !MayComeFromProduct(phis)) return false;
    seen.insert(phis);
    return llvm::all_of(llvm::predecessors(BlockOf(phis)), [&](const BasicBlock* from) {
      const Values words = Incoming(phis, from);
      return held_.contains(words) || llvm::all_of(words, IsZeroOrUndefined) ||
             convergence_.IsWhole(from) || CanHoldJoin(words, seen);
    });
  }

  void HoldJoin(const Values& phis) {
    Hold(phis, PHINode::Create(WordsType(e_, phis.size()), 2, "", BlockOf(phis)->begin()));
    joins_.push_back(phis);
  }

  void Connect(const Values& phis) {
    auto* vector = llvm::cast<PHINode>(held_.at(phis));
    for (BasicBlock* from : llvm::predecessors(BlockOf(phis))) {
      const Values words = Incoming(phis, from);
      const bool is_empty = llvm::all_of(words, IsZeroOrUndefined);
      // Where nothing can be converted, CanHoldJoin has found another join.
      if (!is_empty && !convergence_.IsWhole(from) && !held_.contains(words)) HoldJoin(words);
      vector->addIncoming(is_empty ? llvm::Constant::getNullValue(vector->getType())
                                   : Convert(words, from->getTerminator()),
                          from);
    }
  }

  Value* Convert(const Values& words, Instruction* before) {
    std::set<Values> seen;
    if (!held_.contains(words) && CanHoldJoin(words, seen)) HoldJoin(words);
    if (const auto held = held_.find(words); held != held_.end()) return held->second;
    if (const unsigned count = ScalingOperands(words); count > 0 && MayComeFromProduct(words)) {
      llvm::Type* element = words[0]->getType()->getScalarType();
      Values operands;
      for (unsigned i = 0; i < count; ++i) {
        operands.push_back(Convert(OperandOfEach(words, i), before));
      }
      e_.SetInsertPoint(before);
      for (Value*& operand : operands) operand = Reinterpret(e_, operand, element);
      Value* scaled = count == 2
                          ? e_.CreateFMul(operands[0], operands[1])
                          : e_.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, operands[0]);
      return Reinterpret(e_, scaled, e_.getInt32Ty());
    }
    Value*& vector = converted_[words];
    if (vector != nullptr && convergence_.dominators().dominates(vector, before)) return vector;
    e_.SetInsertPoint(before);
    const Layout layout = ForSize(HardwareLayoutOfSums(), words.size());
    return vector = Join(e_, mover_.Rearrange(AsWords(e_, words), PtxLayout(words.size()), layout));
  }

  void DeleteUnused() {
    for (const Values& phis : joins_) {
      for (Value* phi : phis) {
        for (llvm::Use& use : llvm::cast<PHINode>(phi)->incoming_values()) {
          unused_.emplace_back(use.get());
          use.set(llvm::PoisonValue::get(phi->getType()));
        }
      }
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused_);
  }

  // As late as the uses allow, but in no other loop, and with the lanes that made the vector.
  Instruction* PlaceToRestore(const Held& held) const {
    const llvm::DominatorTree& dominators = convergence_.dominators();
    Instruction* place = nullptr;
    for (Value* word : held.words) {
      if (word == nullptr) continue;
      for (const llvm::Use& use : word->uses()) {
        auto* user = llvm::cast<Instruction>(use.getUser());
        auto* phi = llvm::dyn_cast<PHINode>(user);
        if (phi != nullptr) user = phi->getIncomingBlock(use)->getTerminator();
        place = place == nullptr ? user : dominators.findNearestCommonDominator(place, user);
      }
    }
    BasicBlock* home = held.vector->getParent();
    while (place != nullptr && place->getParent() != home) {
      const BasicBlock* block = place->getParent();
      const llvm::Loop* loop = convergence_.loops().getLoopFor(block);
      const bool has_same_lanes = convergence_.IsWhole(block) ||
                                  (convergence_.IsSteady(home) && convergence_.IsSteady(block));
      if (has_same_lanes && (loop == nullptr || loop->contains(home))) break;
      place = dominators[block]->getIDom()->getBlock()->getTerminator();
    }
    return place;
  }

  void Restore(const Held& held) {
    const size_t size = held.words.size();
    Values words(size);
    if (Instruction* place = PlaceToRestore(held)) {
      e_.SetInsertPoint(place);
      words = mover_.Rearrange(Split(e_, held.vector), ForSize(HardwareLayoutOfSums(), size),
                               PtxLayout(size));
    }
    for (const auto [handle, word] : llvm::zip(held.words, words)) {
      auto* old = llvm::cast_or_null<Instruction>(handle);
      if (old == nullptr) continue;
      if (word != nullptr) old->replaceAllUsesWith(e_.CreateBitCast(word, old->getType()));
      old->eraseFromParent();
    }
  }

  Emitter& e_;
  Mover& mover_;
  const Convergence& convergence_;
  std::map<Values, Instruction*> held_;
  std::vector<Held> order_;
  std::vector<Values> joins_;
  std::map<Values, Value*> converted_;
  llvm::SmallVector<llvm::WeakTrackingVH> unused_;
};

}  // namespace

void ConvertAccumulators(Emitter& e, Mover& mover, const Convergence& convergence,
                         llvm::ArrayRef<PendingProduct> products) {
  Converter(e, mover, convergence).Run(products);
}

}  // namespace ptxd::lower::matrix
