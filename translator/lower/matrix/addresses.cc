#include "translator/lower/matrix/addresses.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

namespace ptxd::lower::matrix {

namespace match = llvm::PatternMatch;
using llvm::Value;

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
  if (made != nullptr && convergence_.dominators().dominates(made, before)) return made;
  llvm::IRBuilder<> b(before);
  made = b.getInt32(0);
  for (const auto [number, factor] : sum) {
    made = b.CreateAdd(
        b.CreateMul(b.CreateTrunc(terms_[number], b.getInt32Ty()), b.getInt32(factor)), made);
  }
  return made;
}

SharedTile Addresses::TileOf(const PendingLoad& load, unsigned index) {
  Sum all;
  uint32_t constant = 0;
  int budget = 32;
  Add(load.call->getArgOperand(0), 1, all, constant, budget);
  Sum own;
  Sum common;
  for (const auto& term : all)
    (convergence_.IsUniform(terms_[term.first]) ? common : own).insert(term);
  return {.address = Make(own, load.call),
          .common = Make(common, load.call),
          .offset = static_cast<int32_t>(constant),
          .index = index};
}

}  // namespace ptxd::lower::matrix
