#include <cstdint>
#include <string_view>

#include "translator/lower/emitter.h"
#include "translator/lower/warp/primitives.h"
#include "translator/lower/warp/site.h"

namespace ptxd::lower {
namespace {

llvm::Value* Combine(Emitter& e, std::string_view operation, bool is_signed, llvm::Value* a,
                     llvm::Value* b) {
  if (operation == "add") return e.CreateAdd(a, b);
  if (operation == "and") return e.CreateAnd(a, b);
  if (operation == "or") return e.CreateOr(a, b);
  if (operation == "xor") return e.CreateXor(a, b);
  if (operation == "min") {
    return e.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin, a, b);
  }
  return e.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smax : llvm::Intrinsic::umax, a, b);
}

// A full warp takes five butterfly steps. Any other group reads its members one by one.
llvm::Value* Reduce(Emitter& e, std::string_view operation, bool is_signed, llvm::Value* value,
                    llvm::Value* mask) {
  llvm::Type* i32 = e.getInt32Ty();
  llvm::Value* members = e.CreateAnd(ActiveLanes(e), mask);
  llvm::Value* total = e.Temporary(i32);
  llvm::Value* unread = e.Temporary(i32);
  llvm::BasicBlock* full = e.NewBlock();
  llvm::BasicBlock* partial = e.NewBlock();
  llvm::BasicBlock* done = e.NewBlock();
  e.CreateCondBr(e.CreateICmpEQ(members, e.getInt32(~0U)), full, partial);

  e.SetInsertPoint(full);
  llvm::Value* sum = value;
  for (unsigned flip = 1; flip < 32; flip *= 2) {
    sum = Combine(e, operation, is_signed, sum, ReadLaneXor(e, sum, flip));
  }
  e.CreateStore(sum, total);
  e.CreateBr(done);

  e.SetInsertPoint(partial);
  const bool counts_twice = operation == "add" || operation == "xor";
  e.CreateStore(counts_twice ? e.getInt32(0) : value, total);
  e.CreateStore(members, unread);
  e.DoWhile([&] {
    llvm::Value* left = e.CreateLoad(i32, unread);
    llvm::Value* next = ReadLane(e, value, LowestLane(e, left));
    e.CreateStore(Combine(e, operation, is_signed, e.CreateLoad(i32, total), next), total);
    left = e.CreateAnd(left, e.CreateSub(left, e.getInt32(1)));
    e.CreateStore(left, unread);
    return e.CreateIsNotNull(left);
  });
  e.CreateBr(done);

  e.SetInsertPoint(done);
  llvm::Value* result = e.CreateLoad(i32, total);
  return llvm::isa<llvm::Constant>(mask) ? SameInWarp(e, result) : result;
}

// Maps the bits of floats to signed integers in the same order, and back.
llvm::Value* Ordered(Emitter& e, llvm::Value* bits) {
  return e.CreateXor(bits, e.CreateLShr(e.CreateAShr(bits, 31), 1));
}

llvm::Value* IsNan(Emitter& e, llvm::Value* bits) {
  return e.CreateICmpUGT(e.CreateAnd(bits, INT32_MAX), e.getInt32(0x7f800000));
}

}  // namespace

void LowerRedux(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync"});
  const std::string_view operation = e.OneOf({"add", "min", "max", "and", "or", "xor"});
  const Values results = Meet(e, in, [&](const Values& sources) -> Values {
    return {Reduce(e, operation, ptx::IsSigned(in.type()), sources[0], sources[1])};
  });
  e.Write(in[0], results[0]);
}

// A NaN becomes the integer that always wins, or always loses.
void LowerReduxFloat(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"sync"});
  const std::string_view operation = e.OneOf({"min", "max"});
  const bool absolute = e.Has("abs");
  const bool nan_is_greatest = e.Has("NaN") == (operation == "max");
  const Values results = Meet(e, in, [&](const Values& sources) -> Values {
    llvm::Value* bits = absolute ? e.CreateAnd(sources[0], INT32_MAX) : sources[0];
    llvm::Value* key = Ordered(e, bits);
    key = e.CreateSelect(IsNan(e, bits), e.getInt32(nan_is_greatest ? INT32_MAX : INT32_MIN), key);
    bits = Ordered(e, Reduce(e, operation, true, key, sources[1]));
    return {e.CreateSelect(IsNan(e, bits), e.getInt32(INT32_MAX), bits)};
  });
  e.Write(in[0], results[0]);
}

}  // namespace ptxd::lower
