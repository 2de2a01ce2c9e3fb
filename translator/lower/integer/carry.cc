// The hardware has one flag for both directions, which the manual does not show: after a
// subtraction it is set if there was no borrow.

#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

enum class Direction { kAdd, kSubtract };

void WriteChained(Emitter& e, const ptx::Instruction& in, Direction direction, llvm::Value* a,
                  llvm::Value* b) {
  const bool subtracts = direction == Direction::kSubtract;
  llvm::SmallVector<llvm::Value*, 2> terms = {b};
  if (in.opcode().ends_with('c')) {
    llvm::Value* carry = e.ReadCarry();
    terms.push_back(e.CreateZExt(subtracts ? e.CreateNot(carry) : carry, a->getType()));
  }
  if (e.Has("sat")) {
    llvm::Value* exact = e.CreateSExt(a, e.getInt64Ty());
    for (llvm::Value* term : terms) {
      term = e.CreateSExt(term, e.getInt64Ty());
      exact = subtracts ? e.CreateSub(exact, term) : e.CreateAdd(exact, term);
    }
    e.Write(in[0], e.CreateTrunc(integer::Saturate(e, exact, true, 32, true), a->getType()));
    return;
  }
  llvm::Value* overflow = e.getFalse();
  for (llvm::Value* term : terms) {
    llvm::Value* step = e.CreateBinaryIntrinsic(
        subtracts ? llvm::Intrinsic::usub_with_overflow : llvm::Intrinsic::uadd_with_overflow, a,
        term);
    a = e.CreateExtractValue(step, 0);
    overflow = e.CreateOr(e.CreateExtractValue(step, 1), overflow);
  }
  e.Write(in[0], a);
  if (e.Has("cc")) e.WriteCarry(subtracts ? e.CreateNot(overflow) : overflow);
}

}  // namespace

void LowerAddWithCarry(Emitter& e, const ptx::Instruction& in) {
  WriteChained(e, in, Direction::kAdd, e.Read(in[1]), e.Read(in[2]));
}

void LowerSubWithCarry(Emitter& e, const ptx::Instruction& in) {
  WriteChained(e, in, Direction::kSubtract, e.Read(in[1]), e.Read(in[2]));
}

void LowerMadWithCarry(Emitter& e, const ptx::Instruction& in) {
  WriteChained(e, in, Direction::kAdd, integer::Product(e, in), e.Read(in[3]));
}

}  // namespace ptxd::lower
