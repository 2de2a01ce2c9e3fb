#include "translator/lower/matrix/accumulators.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Transforms/Utils/Local.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "translator/lower/matrix/addresses.h"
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

Instruction* Last(const Values& words) {
  return llvm::cast<Instruction>(*llvm::max_element(words, [](const Value* a, const Value* b) {
    return ComesBefore(llvm::cast<Instruction>(a), llvm::cast<Instruction>(b));
  }));
}

bool AreDistinct(const Values& words) {
  return std::set<Value*>(words.begin(), words.end()).size() == words.size();
}

// How many words an operation makes one word of, or zero if it does anything else.
unsigned Arity(const Instruction& operation) {
  const auto is_word = [](const Value* value) {
    return value->getType()->getPrimitiveSizeInBits() == 32;
  };
  if (!is_word(&operation)) return 0;
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&operation)) {
    const llvm::Intrinsic::ID id = call->getIntrinsicID();
    return id == llvm::Intrinsic::fma || id == llvm::Intrinsic::canonicalize ? call->arg_size() : 0;
  }
  const bool is_plain =
      llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::SIToFPInst>(operation);
  return is_plain && !operation.isIntDivRem() && is_word(operation.getOperand(0))
             ? operation.getNumOperands()
             : 0;
}

// If the words are made alike in one block, and their uses can wait for the last, the number of
// operands.
unsigned ElementWiseOperands(const Values& words) {
  const auto* first = llvm::dyn_cast<Instruction>(words[0]);
  if (first == nullptr || Arity(*first) == 0 || !AreDistinct(words)) return 0;
  const bool are_alike = llvm::all_of(words, [&](const Value* word) {
    const auto* other = llvm::dyn_cast<Instruction>(word);
    return other != nullptr && other->getParent() == first->getParent() &&
           other->isSameOperationAs(first) && Arity(*other) == Arity(*first) &&
           other->hasSameSubclassOptionalData(first);
  });
  if (!are_alike) return 0;
  const Instruction* last = Last(words);
  for (Value* word : words) {
    const auto uses = UsesOf(word);
    for (const llvm::Use* use : uses) {
      const auto* user = llvm::cast<Instruction>(use->getUser());
      const bool is_early = user->getParent() == last->getParent() && !llvm::isa<PHINode>(user) &&
                            !ComesBefore(last, user);
      if (is_early && (uses.size() > 1 || llvm::is_contained(words, user))) return 0;
    }
  }
  return Arity(*first);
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
  Converter(Emitter& e, Mover& mover, const Convergence& convergence, const Layout& layout)
      : e_(e), mover_(mover), convergence_(convergence), layout_(layout) {}

  std::vector<HeldSums> Run(llvm::ArrayRef<PendingProduct> products) {
    for (const PendingProduct& product : products) {
      Values words(ptx::Bits(product.product.d) / 8);
      for (llvm::User* word : product.call->users()) words[IndexOfWord(word)] = word;
      Hold(words, product.call);
    }
    std::set<Values> followed;
    for (size_t i = 0; i < products.size(); ++i) {
      HoldWhatItAddsTo(Values(order_[i].words.begin(), order_[i].words.end()), followed);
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
    return std::move(order_);
  }

 private:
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
      for (unsigned i = ElementWiseOperands(words); i-- > 0;) {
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

  // A product's result may be scaled and then added to sums that no product takes.
  void HoldWhatItAddsTo(Values words, std::set<Values>& followed) {
    while (followed.insert(words).second) {
      Values users;
      for (Value* word : words) {
        const auto uses = UsesOf(word);
        const auto depth = [&](const llvm::Use* use) {
          const auto* phi = llvm::dyn_cast<PHINode>(use->getUser());
          return phi != nullptr ? convergence_.loops().getLoopDepth(phi->getParent()) : 0;
        };
        const auto* next = std::ranges::max_element(uses, {}, depth);
        if (uses.empty() || (uses.size() > 1 && depth(*next) == 0)) return;
        users.push_back((*next)->getUser());
      }
      words = users;
      if (ElementWiseOperands(words) > 0) continue;
      if (!AreDistinct(words) || !IsJoin(words) ||
          convergence_.loops().getLoopFor(BlockOf(words)) == nullptr)
        return;
      std::set<Values> seen;
      if (convergence_.loops().isLoopHeader(BlockOf(words)) && !held_.contains(words) &&
          CanHoldJoin(words, seen)) {
        return HoldJoin(words);
      }
    }
  }

  // It pays if that spares the moves of a product's result, or if the operands need fewer.
  bool ComputesInLayout(const Values& words) const {
    const unsigned count = ElementWiseOperands(words);
    if (count == 0 || !convergence_.IsWhole(BlockOf(words))) return false;
    return MayComeFromProduct(words) || llvm::none_of(llvm::seq(count), [&](unsigned i) {
             return AreDistinct(OperandOfEach(words, i));
           });
  }

  // An operand may serve other words too, in any order, so it is converted as early as can be.
  static Instruction* AfterAll(const Values& words, BasicBlock* block) {
    Values made = words;
    llvm::erase_if(made, [&](const Value* word) {
      const auto* source = llvm::dyn_cast<Instruction>(word);
      return source == nullptr || source->getParent() != block || llvm::isa<PHINode>(source);
    });
    return made.empty() ? &*block->getFirstInsertionPt() : Last(made)->getNextNode();
  }

  Value* ComputeInLayout(const Values& words) {
    Instruction* last = Last(words);
    Values operands;
    for (const unsigned i : llvm::seq(Arity(*last))) {
      const Values sources = OperandOfEach(words, i);
      Value* vector = Convert(sources, AfterAll(sources, last->getParent()));
      e_.SetInsertPoint(last);
      operands.push_back(Reinterpret(e_, vector, last->getOperand(i)->getType()->getScalarType()));
    }
    Value* result = nullptr;
    if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(last)) {
      result = e_.CreateIntrinsic(call->getIntrinsicID(), {operands[0]->getType()}, operands);
    } else if (llvm::isa<llvm::SIToFPInst>(last)) {
      result = e_.CreateSIToFP(
          operands[0], operands[0]->getType()->getWithNewType(last->getType()->getScalarType()));
    } else {
      result = e_.CreateNAryOp(last->getOpcode(), operands);
    }
    if (auto* made = llvm::dyn_cast<Instruction>(result)) made->copyIRFlags(last);
    // An instruction even if it would fold, to have a place.
    Hold(words, e_.Insert(new llvm::BitCastInst(result, WordsType(e_, words.size()))));
    computed_.push_back(words);
    return held_.at(words);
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
    if (ComputesInLayout(words)) return ComputeInLayout(words);
    Value*& vector = converted_[words];
    if (vector != nullptr && Dominates(convergence_.dominators(), vector, before)) return vector;
    e_.SetInsertPoint(before);
    if (llvm::all_equal(words) && convergence_.IsUniform(words[0]))
      return vector = Join(e_, AsWords(e_, words));
    const Layout from = PtxLayout(words.size());
    const Layout to = ForSize(layout_, words.size());
    Values moved = addresses_.Reload(e_, mover_, words, from, to, before);
    e_.SetInsertPoint(before);
    if (moved.empty()) moved = mover_.Rearrange(AsWords(e_, words), from, to);
    return vector = Join(e_, moved);
  }

  void DeleteUnused() {
    for (const Values& words : llvm::concat<Values>(joins_, computed_)) {
      for (Value* word : words) {
        auto* made = llvm::cast<Instruction>(word);
        for (const unsigned i :
             llvm::seq(llvm::isa<PHINode>(made) ? made->getNumOperands() : Arity(*made))) {
          unused_.emplace_back(made->getOperand(i));
          made->setOperand(i, llvm::PoisonValue::get(made->getOperand(i)->getType()));
        }
      }
    }
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused_);
  }

  Emitter& e_;
  Mover& mover_;
  const Convergence& convergence_;
  Addresses addresses_{convergence_};
  const Layout& layout_;
  std::map<Values, Instruction*> held_;
  std::vector<HeldSums> order_;
  std::vector<Values> joins_;
  std::vector<Values> computed_;
  std::map<Values, Value*> converted_;
  llvm::SmallVector<llvm::WeakTrackingVH> unused_;
};

}  // namespace

Origins ConvertAccumulators(Emitter& e, Mover& mover, const Convergence& convergence,
                            const Layout& layout, llvm::ArrayRef<PendingProduct> products) {
  return RestoreSums(e, mover, convergence, layout,
                     Converter(e, mover, convergence, layout).Run(products));
}

}  // namespace ptxd::lower::matrix
