#include "translator/lower/matrix/addresses.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <bit>

#include "translator/lower/matrix/pairs.h"
#include "translator/lower/matrix/words.h"

namespace ptxd::lower::matrix {

namespace match = llvm::PatternMatch;
using llvm::Value;

namespace {

constexpr size_t kMostSteps = 4;

// Whether one function of a first operand gives them all, such as the taking of a half.
bool AreOneStep(const Values& words) {
  const auto* first = llvm::dyn_cast<llvm::Instruction>(words[0]);
  if (first == nullptr ||
      !(first->isShift() || llvm::isa<llvm::CastInst, llvm::ExtractElementInst>(first)))
    return false;
  return llvm::all_of(words, [&](const Value* word) {
    const auto* step = llvm::dyn_cast<llvm::Instruction>(word);
    return step != nullptr && step->isSameOperationAs(first) &&
           step->hasSameSubclassOptionalData(first) &&
           (step->getNumOperands() == 1 || (llvm::isa<llvm::Constant>(step->getOperand(1)) &&
                                            step->getOperand(1) == first->getOperand(1)));
  });
}

}  // namespace

// An address has 32 bits, so the higher bits of a wider value do not matter.
void Addresses::Add(Value* value, uint32_t factor, Sum& sum, uint32_t& constant, int& budget) {
  const auto add = [&](Value* part, uint32_t times) {
    Add(part, factor * times, sum, constant, budget);
  };
  const auto low = [](const llvm::APInt* number) {
    return static_cast<uint32_t>(number->trunc(32).getZExtValue());
  };
  const llvm::APInt* number = nullptr;
  if (match::match(value, match::m_APInt(number))) {
    constant += factor * low(number);
    return;
  }
  if (auto* operation = llvm::dyn_cast<llvm::Instruction>(value);
      operation != nullptr && budget-- > 0) {
    Value* a = nullptr;
    Value* b = nullptr;
    if (match::match(value, match::m_Add(match::m_Value(a), match::m_Value(b))) ||
        (match::match(value, match::m_Or(match::m_Value(a), match::m_Value(b))) &&
         llvm::haveNoCommonBitsSet(a, b, operation->getDataLayout()))) {
      add(a, 1);
      return add(b, 1);
    }
    if (match::match(value, match::m_c_Mul(match::m_Value(a), match::m_APInt(number))))
      return add(a, low(number));
    if (match::match(value, match::m_Shl(match::m_Value(a), match::m_APInt(number))) &&
        number->ult(32)) {
      return add(a, 1U << low(number));
    }
    if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(value) &&
        operation->getOperand(0)->getType()->getIntegerBitWidth() >= 32) {
      return add(operation->getOperand(0), 1);
    }
  }
  const auto [known, is_new] = numbers_.try_emplace(value, terms_.size());
  if (is_new) terms_.push_back(value);
  sum[known->second] += factor;
}

Value* Addresses::Make(const Sum& sum, llvm::Instruction* before) {
  Value*& made = made_[sum];
  if (made != nullptr && Dominates(convergence_.dominators(), made, before)) return made;
  llvm::IRBuilder<> b(before);
  made = b.getInt32(0);
  for (const auto [number, factor] : sum) {
    made = b.CreateAdd(
        b.CreateMul(b.CreateTrunc(terms_[number], b.getInt32Ty()), b.getInt32(factor)), made);
  }
  return made;
}

SharedTile Addresses::Split(Value* address, llvm::Instruction* before) {
  Sum all;
  uint32_t constant = 0;
  int budget = 32;
  Add(address, 1, all, constant, budget);
  Sum own;
  Sum common;
  for (const auto& term : all)
    (convergence_.IsUniform(terms_[term.first]) ? common : own).insert(term);
  return {.address = Make(own, before),
          .common = Make(common, before),
          .offset = static_cast<int32_t>(constant)};
}

SharedTile Addresses::TileOf(const PendingLoad& load, unsigned index) {
  SharedTile tile = Split(load.call->getArgOperand(0), load.call);
  tile.index = index;
  return tile;
}

Values Addresses::Reload(Emitter& e, Mover& mover, const Values& words, const Layout& from,
                         const Layout& to, llvm::Instruction* user) {
  llvm::SmallVector<const llvm::Instruction*, kMostSteps> steps;
  Values sources = words;
  Values loaded;
  while ((loaded = ReloadWords(e, mover, sources, from, to, user)).empty()) {
    if (steps.size() == kMostSteps || !AreOneStep(sources)) return {};
    steps.push_back(llvm::cast<llvm::Instruction>(sources[0]));
    for (Value*& source : sources)
      source = WithoutCasts(llvm::cast<llvm::Instruction>(source)->getOperand(0));
  }
  for (Value*& word : loaded) {
    for (const llvm::Instruction* step : llvm::reverse(steps)) {
      llvm::Instruction* copy = step->clone();
      copy->setOperand(0, e.CreateBitCast(word, step->getOperand(0)->getType()));
      word = e.Insert(copy);
    }
  }
  return AsWords(e, loaded);
}

Values Addresses::ReloadWords(Emitter& e, Mover& mover, const Values& words, const Layout& from,
                              const Layout& to, llvm::Instruction* user) {
  llvm::SmallVector<llvm::LoadInst*, 4> loads;
  llvm::SmallVector<std::pair<Value*, int64_t>, 4> places;
  for (Value* word : words) {
    if (word->getType()->getPrimitiveSizeInBits() != 32) return {};
    uint64_t element = 0;
    Value* vector = nullptr;
    if (match::match(word,
                     match::m_ExtractElt(match::m_Value(vector), match::m_ConstantInt(element))))
      word = vector;
    auto* load = llvm::dyn_cast<llvm::LoadInst>(word);
    if (load == nullptr || !load->isSimple() || load->getPointerAddressSpace() != kLdsSpace ||
        load->getType()->getScalarSizeInBits() != 32 ||
        (!loads.empty() && load->getParent() != loads[0]->getParent())) {
      return {};
    }
    int64_t offset = 0;
    auto* base = llvm::dyn_cast<llvm::IntToPtrInst>(llvm::GetPointerBaseWithConstantOffset(
        load->getPointerOperand(), offset, load->getDataLayout()));
    if (base == nullptr) return {};
    loads.push_back(load);
    places.emplace_back(base->getOperand(0), offset + 4 * element);
  }
  const auto [first, last] =
      std::ranges::minmax(loads, [](auto* a, auto* b) { return ComesBefore(a, b); });
  if (!convergence_.IsWhole(last->getParent()) || !MayDelayLoad(first, last)) return {};
  llvm::SmallVector<SharedTile, 4> tiles;
  llvm::SmallVector<int32_t, 2> steps;
  for (const auto [i, place] : llvm::enumerate(places)) {
    SharedTile& tile = tiles.emplace_back(Split(place.first, last));
    tile.offset += place.second;
    if (std::has_single_bit(i)) steps.push_back(tile.offset - tiles[0].offset);
    const bool is_even =
        i == 0 || tile.offset == tiles[i - std::bit_floor(i)].offset + steps.back();
    if (!is_even || tile.address != tiles[0].address || tile.common != tiles[0].common) return {};
  }
  e.SetInsertPoint(MayDelayLoad(last, user) ? user : last);
  return mover.Gather(tiles[0], steps, from, to);
}

}  // namespace ptxd::lower::matrix
