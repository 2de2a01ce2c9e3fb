// cp.async copies at once, which is one of the timings that it allows. So waiting takes no code.
#include "translator/lower/address.h"
#include "translator/lower/emitter.h"

namespace ptxd::lower {
namespace {

// The first `count` bytes at `from`, then zeros. The bytes after them may not be readable.
llvm::Value* LoadPrefix(Emitter& e, llvm::FixedVectorType* type, llvm::Value* from,
                        llvm::Value* count, bool all_or_nothing) {
  const unsigned size = type->getNumElements() * 4;
  llvm::AllocaInst* data = e.Temporary(type);
  e.CreateStore(llvm::Constant::getNullValue(type), data);
  e.If(e.CreateICmpUGE(count, e.getInt32(size)),
       [&] { e.CreateStore(e.CreateAlignedLoad(type, from, llvm::Align(size)), data); });
  if (all_or_nothing) return e.CreateLoad(type, data);

  // From the last byte down, shifting each into the bottom of one wide integer.
  llvm::Type* wide = e.getIntNTy(size * 8);
  llvm::Value* last = e.CreateSub(count, e.getInt32(1));
  e.If(e.CreateICmpULT(last, e.getInt32(size - 1)), [&] {
    llvm::AllocaInst* position = e.Temporary(e.getInt32Ty());
    e.CreateStore(last, position);
    e.DoWhile([&] {
      llvm::Value* at = e.CreateLoad(e.getInt32Ty(), position);
      llvm::Value* byte = e.CreateLoad(e.getInt8Ty(), e.CreatePtrAdd(from, at));
      llvm::Value* shifted = e.CreateShl(e.CreateBitCast(e.CreateLoad(type, data), wide), 8);
      e.CreateStore(e.CreateBitCast(e.CreateOr(shifted, e.CreateZExt(byte, wide)), type), data);
      e.CreateStore(e.CreateSub(at, e.getInt32(1)), position);
      return e.CreateICmpNE(at, e.getInt32(0));
    });
  });
  return e.CreateLoad(type, data);
}

}  // namespace

void LowerAsyncCopy(Emitter& e, const ptx::Instruction& in) {
  llvm::Value* to = Pointer(e, in[0], ConsumeSpace(e));
  llvm::Value* from = Pointer(e, in[1], ConsumeSpace(e));
  IgnoreCacheHints(e);
  const auto size = static_cast<unsigned>(in[2].value);
  auto* type = llvm::FixedVectorType::get(e.getInt32Ty(), size / 4);

  // The fourth operand is a source size, or a predicate that says to ignore the source.
  const ptx::Operand& limit = in[3];
  llvm::Value* data = nullptr;
  if (!limit.is_present()) {
    data = e.CreateAlignedLoad(type, from, llvm::Align(size));
  } else if (limit.type == ptx::Type::kPred) {
    data = LoadPrefix(e, type, from, e.CreateSelect(e.Read(limit), e.getInt32(0), e.getInt32(size)),
                      true);
  } else {
    data = LoadPrefix(e, type, from, e.Read(limit), false);
  }
  e.CreateAlignedStore(data, to, llvm::Align(size));
}

void LowerAsyncCopyWait(Emitter& /*e*/, const ptx::Instruction& /*in*/) {}

}  // namespace ptxd::lower
