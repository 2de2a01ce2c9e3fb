#include "translator/lower/emitter.h"
#include "translator/lower/integer/operations.h"

namespace ptxd::lower {
namespace {

using integer::Like;
using integer::Width;

llvm::Value* LeadingZeros(Emitter& e, llvm::Value* value) {
  return e.CreateTrunc(e.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, value, e.getFalse()),
                       e.getInt32Ty());
}

llvm::Value* CountOnes(Emitter& e, llvm::Value* value) {
  return e.CreateTrunc(e.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, value), e.getInt32Ty());
}

// The lowest `count` bits set, for any count.
llvm::Value* LowMask(Emitter& e, llvm::Type* type, llvm::Value* count) {
  return e.CreateNot(integer::ShiftLeft(e, llvm::Constant::getAllOnesValue(type), count));
}

// Extends the lowest `count` bits, for any count.
llvm::Value* ExtendLow(Emitter& e, llvm::Value* value, llvm::Value* count, bool is_signed) {
  if (!is_signed) return e.CreateAnd(value, LowMask(e, value->getType(), count));
  llvm::Value* spare =
      e.CreateSub(e.getInt32(Width(value)), integer::AtMost(e, count, Width(value)));
  return integer::ShiftRight(e, integer::ShiftLeft(e, value, spare), spare, true);
}

llvm::Value* ReadByte(Emitter& e, const ptx::Operand& operand) {
  return e.CreateAnd(e.Read(operand), 0xff);
}

llvm::Value* ReadCount(Emitter& e, const ptx::Operand& operand, bool wraps) {
  return wraps ? e.CreateAnd(e.Read(operand), 31) : e.Read(operand);
}

}  // namespace

void LowerPopc(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], CountOnes(e, e.Read(in[1])));
}

void LowerClz(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], LeadingZeros(e, e.Read(in[1])));
}

void LowerBrev(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, e.Read(in[1])));
}

void LowerBfind(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* value = e.Read(in[1]);
  const unsigned top = Width(value) - 1;
  if (ptx::IsSigned(in.type())) value = e.CreateXor(value, e.CreateAShr(value, top));
  llvm::Value* zeros = LeadingZeros(e, value);
  e.Write(in[0], e.Has("shiftamt") ? e.CreateSelect(e.CreateIsNull(value), Like(zeros, -1), zeros)
                                   : e.CreateSub(e.getInt32(top), zeros));
}

// A downward search is an upward one in the reversed mask. The n-th set bit is found by halving.
void LowerFns(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* mask = e.Read(in[1]);
  llvm::Value* base = e.Read(in[2]);
  llvm::Value* offset = e.Read(in[3]);
  llvm::Value* down = e.CreateIsNeg(offset);
  llvm::Value* here = e.CreateIsNull(offset);
  llvm::Value* flip = integer::Select(e, down, e.getInt32(31), e.getInt32(0));
  mask = integer::Select(e, down, e.CreateUnaryIntrinsic(llvm::Intrinsic::bitreverse, mask), mask);
  llvm::Value* range = integer::Select(e, here, e.getInt32(1), Like(mask, -1));
  mask = e.CreateAnd(mask, integer::ShiftLeft(e, range, e.CreateXor(base, flip)));
  llvm::Value* rank = integer::Select(
      e, here, e.getInt32(1), e.CreateBinaryIntrinsic(llvm::Intrinsic::abs, offset, e.getFalse()));
  llvm::Value* position = e.getInt32(0);
  for (unsigned step = 16; step > 0; step /= 2) {
    llvm::Value* next = e.CreateOr(position, step);
    llvm::Value* below = CountOnes(e, e.CreateAnd(mask, LowMask(e, mask->getType(), next)));
    position = e.CreateSelect(e.CreateICmpULT(below, rank), next, position);
  }
  llvm::Value* found = e.CreateICmpULE(rank, CountOnes(e, mask));
  e.Write(in[0], e.CreateSelect(found, e.CreateXor(position, flip), Like(mask, -1)));
}

void LowerBfe(Emitter& e, const ptx::Instruction& in) {
  const bool is_signed = ptx::IsSigned(in.type());
  llvm::Value* shifted = integer::ShiftRight(e, e.Read(in[1]), ReadByte(e, in[2]), is_signed);
  e.Write(in[0], ExtendLow(e, shifted, ReadByte(e, in[3]), is_signed));
}

void LowerBfi(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* position = ReadByte(e, in[3]);
  llvm::Value* field = integer::ShiftLeft(e, e.Read(in[1]), position);
  llvm::Value* mask =
      integer::ShiftLeft(e, LowMask(e, field->getType(), ReadByte(e, in[4])), position);
  e.Write(in[0], integer::Blend(e, mask, field, e.Read(in[2])));
}

void LowerSzext(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* count = ReadCount(e, in[2], e.OneOf({"clamp", "wrap"}) == "wrap");
  e.Write(in[0], ExtendLow(e, e.Read(in[1]), count, ptx::IsSigned(in.type())));
}

void LowerBmsk(Emitter& e, const ptx::Instruction& in) {
  const bool wraps = e.OneOf({"clamp", "wrap"}) == "wrap";
  llvm::Value* ones = LowMask(e, e.getInt32Ty(), ReadCount(e, in[2], wraps));
  e.Write(in[0], integer::ShiftLeft(e, ones, ReadCount(e, in[1], wraps)));
}

}  // namespace ptxd::lower
