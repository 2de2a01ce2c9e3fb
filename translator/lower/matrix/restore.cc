#include "translator/lower/matrix/restore.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

void EraseWithCasts(Instruction* word) {
  while (!word->use_empty()) EraseWithCasts(llvm::cast<Instruction>(word->user_back()));
  word->eraseFromParent();
}

class Restorer {
 public:
  Restorer(Emitter& e, Mover& mover, const Convergence& convergence, const Layout& layout)
      : e_(e), mover_(mover), convergence_(convergence), layout_(layout.Without(kChunk)) {}

  Origins Run(llvm::ArrayRef<HeldSums> sums) {
    std::vector<Couple> given;
    for (const HeldSums& fragment : sums) {
      const size_t size = fragment.words.size();
      for (size_t low = 0, high = size / 2; high < size; ++low, ++high) {
        const Couple couple = {fragment.words[low], fragment.words[high]};
        Hold(couple, {{{fragment.vector, low}, {fragment.vector, high}}});
        if (!llvm::is_contained(couple, nullptr)) given.push_back(couple);
      }
    }
    const std::vector<Choice> chosen =
        ChooseCouples(*sums[0].vector->getFunction(), convergence_, given);
    for (const Choice& choice : chosen) Copy(choice);
    for (const auto& [couple, later] : chosen) {
      if (llvm::isa<PHINode>(couple[0])) Connect(couple);
    }
    for (const auto& [couple, later] : chosen) {
      for (Value* word : couple) llvm::cast<Instruction>(word)->dropAllReferences();
    }
    const auto places =
        llvm::map_to_vector(order_, [&](const Held& held) { return PlaceToRestore(held); });
    for (const auto [held, place] : llvm::zip(order_, places)) Restore(held, place);
    return std::move(origins_);
  }

 private:
  // An instruction's value, or an element of it.
  using Word = std::pair<Instruction*, std::optional<size_t>>;

  struct Held {
    std::array<llvm::WeakVH, 2> old;
    std::array<Word, 2> words;
  };

  void Hold(const Couple& couple, const std::array<Word, 2>& words) {
    held_.try_emplace(couple, words);
    order_.push_back({{couple[0], couple[1]}, words});
  }

  // Elements are taken late, so that their product can wait for a partner.
  Values Read(const std::array<Word, 2>& words) {
    Values values;
    for (const auto& [value, index] : words)
      values.push_back(index ? e_.CreateExtractElement(value, *index) : value);
    return values;
  }

  void Copy(const Choice& choice) {
    const Couple& couple = choice.couple;
    auto* first = llvm::cast<Instruction>(couple[0]);
    const std::array<Instruction*, 2> copies = {first->clone(), first->clone()};
    auto* place = llvm::cast<Instruction>(couple[choice.later]);
    if (!llvm::isa<PHINode>(first)) {
      for (const unsigned i : llvm::seq(first->getNumOperands()))
        SetOperand(copies, i, OperandOf(couple, i), place);
    }
    for (Instruction* copy : copies) copy->insertBefore(place->getIterator());
    Hold(couple, {{{copies[0], std::nullopt}, {copies[1], std::nullopt}}});
  }

  void Connect(const Couple& phis) {
    const auto [first, second] = held_.at(phis);
    for (const llvm::Use& use : llvm::cast<PHINode>(phis[0])->incoming_values()) {
      const unsigned index = use.getOperandNo();
      SetOperand({first.first, second.first}, index, OperandOf(phis, index), PlaceOf(use));
    }
  }

  void SetOperand(const std::array<Instruction*, 2>& copies, unsigned index, const Couple& operand,
                  Instruction* before) {
    e_.SetInsertPoint(before);
    for (const auto [copy, word] : llvm::zip(copies, Convert(operand, before)))
      copy->setOperand(index, e_.CreateBitCast(word, copy->getOperand(index)->getType()));
  }

  Values Convert(const Couple& couple, Instruction* before) {
    if (IsEverywhere(convergence_, couple)) return {couple[0], couple[1]};
    if (const auto held = held_.find(couple); held != held_.end()) return Read(held->second);
    Values& words = converted_[couple];
    if (words.empty() || !Dominates(convergence_.dominators(), words.back(), before)) {
      words = mover_.Rearrange(AsWords(e_, {couple[0], couple[1]}), Layout::Ptx({kTile}), layout_);
    }
    return words;
  }

  // As late as the uses allow, but in no other loop, and with the lanes that made the words.
  Instruction* PlaceToRestore(const Held& held) const {
    const llvm::DominatorTree& dominators = convergence_.dominators();
    Instruction* place = nullptr;
    for (Value* word : held.old) {
      if (word == nullptr) continue;
      for (const llvm::Use* use : UsesOf(word)) {
        Instruction* user = PlaceOf(*use);
        place = place == nullptr ? user : dominators.findNearestCommonDominator(place, user);
      }
    }
    const BasicBlock* home = held.words[0].first->getParent();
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

  void Restore(const Held& held, Instruction* place) {
    Values words(2);
    if (place != nullptr) {
      e_.SetInsertPoint(place);
      const Values sources = AsWords(e_, Read(held.words));
      words = mover_.Rearrange(sources, layout_, Layout::Ptx({kTile}));
      origins_[{words[0], words[1]}] = sources;
    }
    for (const auto [handle, word] : llvm::zip(held.old, words)) {
      auto* old = llvm::cast_or_null<Instruction>(handle);
      if (old == nullptr) continue;
      for (llvm::Use* use : UsesOf(old)) use->set(e_.CreateBitCast(word, use->get()->getType()));
      EraseWithCasts(old);
    }
  }

  Emitter& e_;
  Mover& mover_;
  const Convergence& convergence_;
  const Layout layout_;
  std::map<Couple, std::array<Word, 2>> held_;
  std::vector<Held> order_;
  std::map<Couple, Values> converted_;
  Origins origins_;
};

}  // namespace

Origins RestoreSums(Emitter& e, Mover& mover, const Convergence& convergence, const Layout& layout,
                    llvm::ArrayRef<HeldSums> sums) {
  if (sums.empty()) return {};
  return Restorer(e, mover, convergence, layout).Run(sums);
}

}  // namespace ptxd::lower::matrix
