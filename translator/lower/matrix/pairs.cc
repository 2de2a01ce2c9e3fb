#include "translator/lower/matrix/pairs.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>

#include <algorithm>

#include "translator/lower/matrix/words.h"
#include "translator/passes/markers.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::Instruction;

// How many products ahead a partner is looked for, and how many instructions may move with it.
constexpr size_t kPartnerDistance = 16;
constexpr size_t kMostMoved = 64;

bool AreAlike(const PendingProduct& first, const PendingProduct& second) {
  const auto factor = [](const PendingProduct& product) {
    return llvm::map_to_vector(product.a(), WithoutCasts);
  };
  return first.call->getParent() == second.call->getParent() && first.product == second.product &&
         factor(first) == factor(second);
}

bool CanWaitFor(const PendingProduct& first, const PendingProduct& second) {
  return llvm::all_of(first.call->users(), [&](const llvm::User* user) {
    const auto* use = llvm::cast<Instruction>(user);
    return use->getParent() != second.call->getParent() || llvm::isa<llvm::PHINode>(use) ||
           ComesBefore(second.call, use);
  });
}

bool MoveUp(const PendingProduct& product, Instruction* place) {
  llvm::SmallSetVector<Instruction*, 16> needed;
  needed.insert(product.call);
  for (size_t i = 0; i < needed.size(); ++i) {
    for (llvm::Value* operand : needed[i]->operands()) {
      auto* source = llvm::dyn_cast<Instruction>(operand);
      if (source == nullptr || source->getParent() != place->getParent() ||
          ComesBefore(source, place))
        continue;
      if (needed.size() == kMostMoved || PendingProduct::Of(*source) ||
          source->mayWriteToMemory() ||
          (source->mayReadFromMemory() && !MayDelayLoad(place, source))) {
        return false;
      }
      needed.insert(source);
    }
  }
  auto order = needed.takeVector();
  std::ranges::sort(order,
                    [](const Instruction* a, const Instruction* b) { return ComesBefore(a, b); });
  for (Instruction* instruction : order) instruction->moveBefore(place->getIterator());
  return true;
}

}  // namespace

bool MayDelayLoad(const Instruction* from, const Instruction* to) {
  return from->getParent() == to->getParent() &&
         std::none_of(from->getIterator(), to->getIterator(), [](const Instruction& between) {
           return between.mayWriteToMemory() && !passes::IsSite(between);
         });
}

std::vector<Group> Pair(llvm::ArrayRef<PendingProduct> products) {
  std::vector<Group> groups(products.size());
  std::vector<bool> is_taken(products.size());
  for (size_t i = 0; i < products.size(); ++i) {
    if (is_taken[i]) continue;
    groups[i] = {products[i]};
    for (size_t j = i + 1; j < products.size() && j <= i + kPartnerDistance; ++j) {
      if (is_taken[j] || !AreAlike(products[i], products[j])) continue;
      if (CanWaitFor(products[i], products[j])) {
        groups[j] = {products[i], products[j]};
        groups[i].clear();
      } else if (MoveUp(products[j], products[i].call)) {
        products[i].call->moveBefore(products[j].call->getIterator());
        groups[i].push_back(products[j]);
      } else {
        continue;
      }
      is_taken[j] = true;
      break;
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.empty(); });
  return groups;
}

}  // namespace ptxd::lower::matrix
