// alloca. AMDGPU has one stack pointer for a wave, so each function draws on a block of its frame.
#include <algorithm>

#include "translator/lower/emitter.h"

namespace ptxd::lower {
namespace {

// For sizes that are known only at run time. CUDA's default for a thread's whole stack is 1 KB.
constexpr uint64_t kDynamicBytes = 4096;
constexpr uint64_t kMostBytes = 65536;

uint64_t AlignmentOf(const ptx::Instruction& alloca) {
  return std::max<uint64_t>(alloca[2].is_present() ? alloca[2].value : 0, 8);
}

Emitter::Stack& StackOf(Emitter& e) {
  Emitter::Stack& stack = e.stack();
  if (stack.used != nullptr) return stack;
  uint64_t size = kDynamicBytes;
  for (const ptx::Instruction& in : e.function().body) {
    if (!in.Has(ptx::Effect::kAllocates) || in[1].kind != ptx::Operand::Kind::kImmediate) continue;
    size += std::min(in[1].value, kMostBytes) + AlignmentOf(in);
  }
  stack.memory = e.Temporary(llvm::ArrayType::get(e.getInt8Ty(), std::min(size, kMostBytes)));
  stack.memory->setAlignment(llvm::Align(16));
  stack.used = e.Temporary(e.getInt32Ty());
  llvm::IRBuilder<>(stack.used->getParent()->getTerminator())
      .CreateStore(e.getInt32(0), stack.used);
  return stack;
}

llvm::Value* Bottom(Emitter& e) { return e.CreatePtrToInt(StackOf(e).memory, e.getInt32Ty()); }

llvm::Value* Top(Emitter& e) {
  llvm::Value* bottom = Bottom(e);
  return e.CreateAdd(bottom, e.CreateLoad(e.getInt32Ty(), StackOf(e).used));
}

void SetTop(Emitter& e, llvm::Value* top) {
  e.CreateStore(e.CreateSub(top, Bottom(e)), StackOf(e).used);
}

}  // namespace

void LowerAlloca(Emitter& e, const ptx::Instruction& in) {
  const uint64_t alignment = AlignmentOf(in);
  if ((alignment & (alignment - 1)) != 0) {
    e.Refuse("the alignment of 'alloca' must be a power of two");
    return;
  }
  llvm::Type* wide = e.getInt64Ty();
  llvm::Value* start = e.CreateAnd(
      e.CreateAdd(e.CreateZExt(Top(e), wide), e.getInt64(alignment - 1)), ~(alignment - 1));
  llvm::Value* end =
      e.CreateBinaryIntrinsic(llvm::Intrinsic::uadd_sat, start, e.CreateZExt(e.Read(in[1]), wide));
  const uint64_t capacity = StackOf(e).memory->getAllocatedType()->getArrayNumElements();
  llvm::Value* limit = e.CreateAdd(e.CreateZExt(Bottom(e), wide), e.getInt64(capacity));
  e.If(e.CreateICmpUGT(end, limit), [&] { e.CreateIntrinsic(llvm::Intrinsic::trap, {}); });
  SetTop(e, e.CreateTrunc(end, e.getInt32Ty()));
  e.Write(in[0], e.CreateTrunc(start, e.TypeOf(in.type())));
}

void LowerStackSave(Emitter& e, const ptx::Instruction& in) {
  e.Write(in[0], e.CreateZExt(Top(e), e.TypeOf(in.type())));
}

void LowerStackRestore(Emitter& e, const ptx::Instruction& in) {
  SetTop(e, e.CreateTrunc(e.Read(in[0]), e.getInt32Ty()));
}

}  // namespace ptxd::lower
