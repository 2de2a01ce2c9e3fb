#include "translator/lower/float/finish.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

namespace ptxd::lower {
namespace {

using llvm::Instruction;
using llvm::Value;

llvm::Intrinsic::ID IntrinsicOf(const Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
}

bool IsSum(const Value* value) {
  const unsigned opcode = llvm::Operator::getOpcode(value);
  return opcode == Instruction::FAdd || opcode == Instruction::FSub;
}

bool IsProduct(const Value* value) { return llvm::Operator::getOpcode(value) == Instruction::FMul; }

bool IsMultiplyOrAdd(const Value* value) {
  return IsSum(value) || IsProduct(value) || IntrinsicOf(value) == llvm::Intrinsic::fma;
}

// Whether the hardware reads a denormal as zero here. If LLVM folds the user away, as it does
// x * 1.0, the flush of that user's result is still there. A reciprocal is not among them, because
// LLVM folds that of a denormal without regard to the mode.
bool FlushesItsInputs(const llvm::User* user) {
  switch (IntrinsicOf(user)) {
    case llvm::Intrinsic::canonicalize:
    case llvm::Intrinsic::fptosi_sat:
    case llvm::Intrinsic::fptoui_sat:
    case llvm::Intrinsic::amdgcn_rsq:
    case llvm::Intrinsic::amdgcn_sqrt:
    case llvm::Intrinsic::amdgcn_log:
    case llvm::Intrinsic::amdgcn_exp2:
      return true;
    default:
      return IsMultiplyOrAdd(user) || llvm::isa<llvm::FCmpInst>(user);
  }
}

// Folds constants, and floats that pass through an untyped register.
Value* Simplified(Instruction& instruction, const llvm::DataLayout& layout) {
  if (llvm::isa<llvm::BitCastInst>(instruction)) {
    auto* inner = llvm::dyn_cast<llvm::BitCastInst>(instruction.getOperand(0));
    if (inner && inner->getSrcTy() == instruction.getType()) return inner->getOperand(0);
  }
  if (!llvm::isa<llvm::CastInst, llvm::BinaryOperator, llvm::UnaryOperator>(instruction) &&
      IntrinsicOf(&instruction) != llvm::Intrinsic::canonicalize) {
    return nullptr;
  }
  return llvm::ConstantFoldInstruction(&instruction, layout);
}

void Simplify(llvm::Function& function) {
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (Value* simpler = Simplified(instruction, function.getParent()->getDataLayout())) {
      instruction.replaceAllUsesWith(simpler);
      instruction.eraseFromParent();
    }
  }
}

// The least or greatest of canonical numbers is one. LLVM would see that too late to join two
// steps.
void JoinExtremes(llvm::Function& function) {
  llvm::DenseSet<const Value*> extremes;
  const auto is_canonical = [&](const Value* value) {
    return IntrinsicOf(value) == llvm::Intrinsic::canonicalize || extremes.contains(value);
  };
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::Intrinsic::ID id = IntrinsicOf(&instruction);
    if (id == llvm::Intrinsic::canonicalize && extremes.contains(instruction.getOperand(0))) {
      instruction.replaceAllUsesWith(instruction.getOperand(0));
      instruction.eraseFromParent();
    } else if ((id == llvm::Intrinsic::minnum || id == llvm::Intrinsic::maxnum) &&
               is_canonical(instruction.getOperand(0)) && is_canonical(instruction.getOperand(1))) {
      extremes.insert(&instruction);
    }
  }
}

void DropNeedlessFlushes(llvm::Function& function) {
  for (llvm::BasicBlock& block : llvm::reverse(function)) {
    for (Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
      const bool is_flush = IntrinsicOf(&instruction) == llvm::Intrinsic::canonicalize;
      if (is_flush && !llvm::isa<llvm::Constant>(instruction.getOperand(0))) {
        instruction.replaceUsesWithIf(instruction.getOperand(0), [](const llvm::Use& use) {
          return FlushesItsInputs(use.getUser());
        });
      }
      if ((is_flush || llvm::isa<llvm::BitCastInst>(instruction)) && instruction.use_empty()) {
        instruction.eraseFromParent();
      }
    }
  }
}

void KeepRoundingsApart(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    // LLVM would also fuse through a conversion, and in some uses of a product but not in others.
    if (IsProduct(&instruction) && !llvm::all_of(instruction.users(), IsSum)) {
      instruction.setHasAllowContract(false);
    }
    // LLVM selects v_fma_mixlo_f16 with an addend of +0.0 for a product that is converted, which
    // loses the sign of a zero. The `canonicalize` between them becomes no instruction.
    if (llvm::isa<llvm::FPTruncInst>(instruction) && instruction.getType()->isHalfTy() &&
        IsMultiplyOrAdd(instruction.getOperand(0))) {
      instruction.setOperand(
          0, llvm::IRBuilder<>(&instruction)
                 .CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, instruction.getOperand(0)));
    }
  }
}

}  // namespace

void FinishFloatCode(llvm::Function& function, bool flushes_f32) {
  // Folding goes by this.
  if (flushes_f32) function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  Simplify(function);
  JoinExtremes(function);
  DropNeedlessFlushes(function);
  KeepRoundingsApart(function);
}

}  // namespace ptxd::lower
