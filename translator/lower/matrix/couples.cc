#include "translator/lower/matrix/couples.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <algorithm>
#include <map>
#include <utility>

#include "translator/lower/matrix/min_cut.h"
#include "translator/lower/matrix/product.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::PHINode;
using llvm::Use;
using llvm::Value;

// Of a word's uses, those that are tried as the partner of one use of the other word.
constexpr size_t kMostTried = 16;

Instruction* UserOf(const Use* use) { return llvm::cast<Instruction>(use->getUser()); }

// Whether a lane's result depends on its own operands alone.
bool IsLaneWise(const Instruction& operation) {
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&operation)) {
    const llvm::Intrinsic::ID id = call->getIntrinsicID();
    return llvm::isTriviallyVectorizable(id) || id == llvm::Intrinsic::amdgcn_exp2;
  }
  return !operation.isIntDivRem() &&
         llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::CmpInst,
                   llvm::SelectInst, llvm::InsertElementInst, llvm::ExtractElementInst>(operation);
}

bool AreAlike(const Use* first, const Use* second) {
  const Instruction* a = UserOf(first);
  const Instruction* b = UserOf(second);
  if (a == b || a->getParent() != b->getParent() || !a->isSameOperationAs(b) ||
      !a->hasSameSubclassOptionalData(b))
    return false;
  if (llvm::isa<PHINode>(a)) return PlaceOf(*first) == PlaceOf(*second);
  const auto* call = llvm::dyn_cast<llvm::CallInst>(a);
  return first->getOperandNo() == second->getOperandNo() &&
         (call == nullptr || llvm::all_of(call->operands(), [&](const Use& operand) {
            return operand->getType()->isFPOrFPVectorTy() || !llvm::isa<llvm::Constant>(operand) ||
                   operand == b->getOperand(operand.getOperandNo());
          }));
}

// A product takes A from either layout.
bool IsInFactor(const Use* use, const Couple& couple) {
  const auto product = PendingProduct::Of(*UserOf(use));
  if (!product) return false;
  const Values a = product->a();
  const size_t from_end = product->call->arg_size() - use->getOperandNo();
  if (from_end > a.size()) return false;
  const size_t first = (a.size() - from_end) / 2 * 2;
  return couple == Couple{WithoutCasts(a[first]), WithoutCasts(a[first + 1])};
}

// The couples are the nodes of a graph, whose cheapest cut has the hardware's layout on one side.
class Chooser {
 public:
  Chooser(llvm::Function& function, const Convergence& convergence) : convergence_(convergence) {
    for (const BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
      for (const Instruction& instruction : *block)
        positions_.try_emplace(&instruction, positions_.size());
    }
  }

  std::vector<Choice> Choose(llvm::ArrayRef<Couple> sums) {
    for (const Couple& couple : sums) Add(couple);
    const size_t given = couples_.size();
    // It grows as it is read.
    for (size_t i = 0; i < couples_.size(); ++i) AddUsers(Couple(couples_[i]));
    for (const auto [i, couple] : llvm::enumerate(couples_)) {
      ChargeForRestoring(couple, i < given);
      if (i >= given) ChargeForOperands(couple);
    }
    for (size_t i = 0; i < given; ++i) cut_.Include(nodes_.at(couples_[i]));
    std::vector<Choice> chosen;
    for (const Couple& couple : llvm::drop_begin(couples_, given)) {
      if (!cut_.IsIncluded(nodes_.at(couple))) continue;
      chosen.push_back({couple, positions_.lookup(couple[0]) == PositionOf(couple) ? 0U : 1U});
    }
    std::ranges::sort(chosen, {}, [&](const Choice& choice) { return PositionOf(choice.couple); });
    return chosen;
  }

 private:
  static BasicBlock* BlockOf(const Couple& couple) {
    return llvm::cast<Instruction>(couple[0])->getParent();
  }
  // It is computed in the place of its later word.
  unsigned PositionOf(const Couple& couple) const {
    return std::max(positions_.lookup(couple[0]), positions_.lookup(couple[1]));
  }

  void Add(const Couple& couple) {
    if (owners_.contains(couple[0]) || owners_.contains(couple[1])) return;
    for (const Value* word : couple) owners_[word] = couple;
    nodes_[couple] = cut_.AddNode();
    couples_.push_back(couple);
  }

  bool CanJoinCouple(const Instruction* user) const {
    const auto is_whole = [&](const BasicBlock* block) { return convergence_.IsWhole(block); };
    return !owners_.contains(user) && is_whole(user->getParent()) &&
           (llvm::isa<PHINode>(user) ? llvm::all_of(llvm::predecessors(user->getParent()), is_whole)
                                     : IsLaneWise(*user));
  }

  // Any two that are alike would be right. Those that come in the same order are likely to gain.
  void AddUsers(const Couple& couple) {
    std::array<llvm::SmallVector<Use*, 4>, 2> uses = {UsesOf(couple[0]), UsesOf(couple[1])};
    for (auto& list : uses) {
      llvm::erase_if(list, [&](const Use* use) { return !CanJoinCouple(UserOf(use)); });
      std::ranges::sort(list, {}, [&](const Use* use) {
        return std::pair(positions_.lookup(use->getUser()), use->getOperandNo());
      });
    }
    llvm::ArrayRef<Use*> rest = uses[1];
    for (const Use* use : uses[0]) {
      rest = rest.drop_while([&](const Use* other) { return owners_.contains(other->getUser()); });
      for (const Use* other : rest.take_front(kMostTried)) {
        if (AreAlike(use, other)) Add({use->getUser(), other->getUser()});
      }
    }
  }

  // A change of layout, in the loops that both blocks are in.
  int64_t Cost(const Couple& couple, const BasicBlock* first, const BasicBlock* second) const {
    if (couple[0]->getType()->getPrimitiveSizeInBits() != 32) return MinCut::kUncuttable;
    const llvm::Loop* loop = convergence_.loops().getLoopFor(first);
    while (loop != nullptr && !loop->contains(second)) loop = loop->getParentLoop();
    return int64_t{1} << 3 * std::min(loop != nullptr ? loop->getLoopDepth() : 0, 8U);
  }

  // The couple that has this one as an operand through the use, or else the sink.
  size_t NodeOfUser(const Use* use, const Couple& couple) const {
    const auto owner = owners_.find(use->getUser());
    if (owner == owners_.end()) return MinCut::kSink;
    const auto* phi = llvm::dyn_cast<PHINode>(owner->second[0]);
    const unsigned index =
        phi != nullptr ? phi->getBasicBlockIndex(PlaceOf(*use)->getParent()) : use->getOperandNo();
    return OperandOf(owner->second, index) == couple ? nodes_.at(owner->second) : MinCut::kSink;
  }

  // Users in the PTX layout share one change, for each depth of loops.
  void ChargeForRestoring(const Couple& couple, bool is_given) {
    const size_t node = nodes_.at(couple);
    std::map<int64_t, size_t> changes;
    for (Value* word : couple) {
      for (const Use* use : UsesOf(word)) {
        if (IsInFactor(use, couple)) continue;
        const Instruction* place = PlaceOf(*use);
        const bool is_early = !is_given && positions_.lookup(place) <= PositionOf(couple);
        const int64_t cost =
            is_early ? MinCut::kUncuttable : Cost(couple, BlockOf(couple), place->getParent());
        const auto [change, is_new] = changes.try_emplace(cost);
        if (is_new) cut_.AddEdge(node, change->second = cut_.AddNode(), cost);
        cut_.AddEdge(change->second, NodeOfUser(use, couple), MinCut::kUncuttable);
      }
    }
  }

  // And so do users in the hardware's layout.
  void ChargeForOperands(const Couple& couple) {
    for (const Use& use : llvm::cast<Instruction>(couple[0])->operands()) {
      const Couple operand = OperandOf(couple, use.getOperandNo());
      if (IsEverywhere(convergence_, operand)) continue;
      const BasicBlock* block = PlaceOf(use)->getParent();
      const int64_t cost = Cost(operand, block, block);
      const auto [change, is_new] = conversions_.try_emplace({operand, cost});
      if (is_new) {
        const auto maker = nodes_.find(operand);
        cut_.AddEdge(change->second = cut_.AddNode(),
                     maker != nodes_.end() ? maker->second : MinCut::kSink, cost);
      }
      cut_.AddEdge(nodes_.at(couple), change->second, MinCut::kUncuttable);
    }
  }

  const Convergence& convergence_;
  llvm::DenseMap<const Value*, unsigned> positions_;
  std::vector<Couple> couples_;
  llvm::DenseMap<const Value*, Couple> owners_;
  std::map<Couple, size_t> nodes_;
  std::map<std::pair<Couple, int64_t>, size_t> conversions_;
  MinCut cut_;
};

}  // namespace

Couple OperandOf(const Couple& couple, unsigned index) {
  const Use& first = llvm::cast<Instruction>(couple[0])->getOperandUse(index);
  const auto* phi = llvm::dyn_cast<PHINode>(couple[1]);
  return {WithoutCasts(first),
          WithoutCasts(phi != nullptr ? phi->getIncomingValueForBlock(PlaceOf(first)->getParent())
                                      : llvm::cast<Instruction>(couple[1])->getOperand(index))};
}

bool IsEverywhere(const Convergence& convergence, const Couple& couple) {
  return couple[0] == couple[1] && convergence.IsUniform(couple[0]);
}

std::vector<Choice> ChooseCouples(llvm::Function& function, const Convergence& convergence,
                                  llvm::ArrayRef<Couple> sums) {
  return Chooser(function, convergence).Choose(sums);
}

}  // namespace ptxd::lower::matrix
