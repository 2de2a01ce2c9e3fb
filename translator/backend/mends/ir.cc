#include "translator/backend/mends/ir.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>
#include <vector>

#include "translator/passes/assembly.h"

namespace ptxd::backend::mends {
namespace {

using llvm::Instruction;
using llvm::Value;
using passes::Hide;
using passes::Hiding;

// The structurizer hoists a free instruction, such as a cast, out of an `else` that hands it to a
// phi. Lanes that reach the `else` from within the `then` lose the value. This gives such a block
// an empty one to end in.
void PadElseBlocks(llvm::Function& function, const llvm::TargetTransformInfo& costs) {
  std::vector<llvm::BasicBlock*> blocks;
  for (llvm::BasicBlock& block : function) {
    const llvm::BasicBlock* next = block.getSingleSuccessor();
    const auto takes_free_value = [&](const llvm::PHINode& phi) {
      const auto* value = llvm::dyn_cast<Instruction>(phi.getIncomingValueForBlock(&block));
      return value != nullptr && value->getParent() == &block && !llvm::isa<llvm::PHINode>(value) &&
             costs.getInstructionCost(value, llvm::TargetTransformInfo::TCK_Latency) == 0;
    };
    if (next != nullptr && llvm::any_of(next->phis(), takes_free_value)) blocks.push_back(&block);
  }
  for (llvm::BasicBlock* block : blocks) block->splitBasicBlock(block->getTerminator());
}

// On gfx11, a trap that is the last instruction of its block keeps the pseudo-instructions of all
// later blocks from being expanded.
void PadTrap(Instruction& trap) {
  llvm::IRBuilder<> b(trap.getNextNode());
  passes::EmitObstacle(b);
}

// The masks of its factors are dropped, and then it is added by a multiply of 32 bits (#198729).
void ExpandWideProduct(llvm::IntrinsicInst& product, bool is_signed) {
  llvm::IRBuilder<> b(&product);
  const auto factor = [&](unsigned i) {
    return b.CreateIntCast(product.getArgOperand(i), b.getInt64Ty(), is_signed);
  };
  Value* first = factor(0);
  product.replaceAllUsesWith(b.CreateMul(first, factor(1)));
  product.eraseFromParent();
}

bool HasPositiveZero(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (constant == nullptr || vector == nullptr)
    return constant != nullptr && constant->isNullValue();
  return llvm::any_of(llvm::seq(vector->getNumElements()), [&](unsigned i) {
    return HasPositiveZero(constant->getAggregateElement(i));
  });
}

// `0 - x` becomes a negation in the instruction that uses it, which is -0 where x is 0.
void HideZeros(Instruction& sum) {
  llvm::IRBuilder<> b(&sum);
  llvm::Type* bits =
      sum.getType()->getWithNewType(b.getIntNTy(sum.getType()->getScalarSizeInBits()));
  for (llvm::Use& term : sum.operands()) {
    if (!HasPositiveZero(term)) continue;
    Value* zero =
        b.CreateZExtOrTrunc(Hide(b, b.getInt32(0), Hiding::kInScalar), bits->getScalarType());
    if (auto* vector = llvm::dyn_cast<llvm::VectorType>(bits))
      zero = b.CreateVectorSplat(vector->getElementCount(), zero);
    term = b.CreateBitCast(b.CreateOr(zero, b.CreateBitCast(term, bits)), sum.getType());
  }
}

// Outside kernels its address is a sum, which is put between a comparison and a selection by it,
// and overwrites the comparison's result (#193498, #223789). Far into any frame, an access loses
// its offset if no scalar register is free (#208629). This takes each address once.
void PinLocal(llvm::AllocaInst& local) {
  llvm::IRBuilder<> b(&*local.getParent()->getFirstNonPHIOrDbgOrAlloca());
  if (b.GetInsertPoint()->comesBefore(&local)) b.SetInsertPoint(local.getNextNode());
  Value* address = Hide(b, &local, Hiding::kInScalarOnce);
  local.replaceUsesWithIf(address, [&](const llvm::Use& use) {
    return use.getUser() != address && !llvm::isa<llvm::LifetimeIntrinsic>(use.getUser());
  });
}

// Such as a slot of passes::BoundPressure. Its address is never a value, and needs no offset.
bool IsOnlyAccessedWhole(const llvm::AllocaInst& local) {
  return llvm::all_of(local.uses(), [&](const llvm::Use& use) {
    const llvm::User* user = use.getUser();
    return llvm::getLoadStorePointerOperand(user) == &local &&
           (llvm::isa<llvm::LoadInst>(user) || use.getOperandNo() == 1) &&
           llvm::getLoadStoreAlignment(user) >= local.getAlign() &&
           local.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(user)) <= 16;
  });
}

// Whether an instruction's offset may not reach all its locals.
bool HasLargeFrame(const llvm::Function& function) {
  constexpr uint64_t kLeastReach = 2048;
  uint64_t bytes = 0;
  for (const Instruction& instruction : function.getEntryBlock()) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (local == nullptr) continue;
    if (const auto size = local->getAllocationSize(function.getDataLayout()))
      bytes += *size + local->getAlign().value();
  }
  return bytes >= kLeastReach;
}

}  // namespace

// Up to 24 bits are divided as floats, which is right only up to 22 (#201186).
void HideShortDividends(llvm::Function& function, const llvm::TargetTransformInfo& /*costs*/) {
  for (Instruction& division : llvm::instructions(function)) {
    if (!division.isIntDivRem() || division.getType()->getScalarSizeInBits() < 32 ||
        llvm::isa<llvm::Constant>(division.getOperand(1)))
      continue;
    const auto bits = [&](unsigned i) {
      return llvm::ComputeMaxSignificantBits(division.getOperand(i), function.getDataLayout());
    };
    // With a sign bit. More may be known of one element than of its vector.
    const unsigned most = std::max(bits(0), bits(1));
    if (most <= 22 || (most > 25 && !division.getType()->isVectorTy())) continue;
    llvm::IRBuilder<> b(&division);
    division.setOperand(0, Hide(b, division.getOperand(0)));
  }
}

// Where one branch goes to two entries of a cycle, a phi of the second loses its value.
void SplitIrreducibleEdges(llvm::Function& function, const llvm::TargetTransformInfo& /*costs*/) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  const auto is_irreducible = [&](const llvm::BasicBlock& block) {
    const llvm::Cycle* cycle = cycles.getCycle(&block);
    return cycle != nullptr && !cycle->isReducible();
  };
  if (llvm::any_of(function, is_irreducible)) llvm::SplitAllCriticalEdges(function);
}

void MendBeforeSelection(llvm::Function& function, const llvm::TargetTransformInfo& costs) {
  const bool pins_locals = !function.hasKernelCallingConv() || HasLargeFrame(function);
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      const llvm::Intrinsic::ID id = call->getIntrinsicID();
      const bool is_signed = id == llvm::Intrinsic::amdgcn_mul_i24;
      if (id == llvm::Intrinsic::trap) {
        PadTrap(*call);
      } else if ((is_signed || id == llvm::Intrinsic::amdgcn_mul_u24) &&
                 call->getType()->isIntegerTy(64)) {
        ExpandWideProduct(*call, is_signed);
      }
    } else if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      if (pins_locals && local->isStaticAlloca() && !IsOnlyAccessedWhole(*local)) PinLocal(*local);
    } else if (instruction.getOpcode() == Instruction::FAdd ||
               instruction.getOpcode() == Instruction::FSub) {
      HideZeros(instruction);
    }
  }
  PadElseBlocks(function, costs);
}

}  // namespace ptxd::backend::mends
