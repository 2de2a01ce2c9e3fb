// Bulk operations. The thread that issues one carries it out at once.
#include <string_view>

#include "translator/lower/address.h"
#include "translator/lower/emitter.h"
#include "translator/lower/memory/atomic.h"
#include "translator/lower/warp/mbarrier.h"

namespace ptxd::lower {
namespace {

// Calls `body` with each multiple of `step` below the i32 `size`.
void ForEachOffset(Emitter& e, llvm::Value* size, unsigned step,
                   llvm::function_ref<void(llvm::Value*)> body) {
  llvm::Value* position = e.Temporary(e.getInt32Ty());
  e.CreateStore(e.getInt32(0), position);
  e.If(e.CreateIsNotNull(size), [&] {
    e.DoWhile([&] {
      llvm::Value* offset = e.CreateLoad(e.getInt32Ty(), position);
      body(offset);
      llvm::Value* next = e.CreateAdd(offset, e.getInt32(step));
      e.CreateStore(next, position);
      return e.CreateICmpULT(next, size);
    });
  });
}

// Calls `body` with the address in the destination, and the value in the source, of each element.
// Then signals the mbarrier, if the instruction has one.
void Transfer(
    Emitter& e, const ptx::Instruction& in, llvm::Type* element,
    llvm::function_ref<void(llvm::Value* to, llvm::Value* value, llvm::Value* offset)> body) {
  e.Ignore({"bulk_group", "L2::cache_hint"});
  llvm::Value* to = Pointer(e, in[0], ConsumeSpace(e));
  llvm::Value* from = Pointer(e, in[1], ConsumeSpace(e));
  llvm::Value* size = e.Read(in[2]);
  const unsigned step = element->getPrimitiveSizeInBits() / 8;
  ForEachOffset(e, size, step, [&](llvm::Value* offset) {
    llvm::Value* value =
        e.CreateAlignedLoad(element, e.CreatePtrAdd(from, offset), llvm::Align(step));
    body(e.CreatePtrAdd(to, offset), value, offset);
  });
  if (e.Has("mbarrier::complete_tx::bytes")) CompleteTransaction(e, in[3], size);
}

}  // namespace

void LowerBulkCopy(Emitter& e, const ptx::Instruction& in) {
  Transfer(e, in, llvm::FixedVectorType::get(e.getInt32Ty(), 4),
           [&](llvm::Value* to, llvm::Value* value, llvm::Value*) {
             e.CreateAlignedStore(value, to, llvm::Align(16));
           });
}

void LowerBulkCopyMasked(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"cp_mask"});
  llvm::Value* mask = e.CreateZExt(e.Read(in.operands.back()), e.getInt32Ty());
  Transfer(e, in, e.getInt8Ty(), [&](llvm::Value* to, llvm::Value* value, llvm::Value* offset) {
    e.If(e.CreateTrunc(e.CreateLShr(mask, e.CreateAnd(offset, 15)), e.getInt1Ty()),
         [&] { e.CreateStore(value, to); });
  });
}

void LowerBulkReduce(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"noftz"});
  const std::string_view operation =
      e.OneOf({"and", "or", "xor", "add", "inc", "dec", "min", "max"});
  Transfer(e, in, e.getIntNTy(ptx::Bits(in.type())),
           [&](llvm::Value* to, llvm::Value* value, llvm::Value*) {
             ReduceInto(e, to, in.type(), operation, value);
           });
}

void LowerBulkStore(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"weak"});
  llvm::Value* to = Pointer(e, in[0], ConsumeSpace(e));
  ForEachOffset(e, e.Read(in[1]), 8, [&](llvm::Value* offset) {
    e.CreateAlignedStore(e.getInt64(0), e.CreatePtrAdd(to, offset), llvm::Align(8));
  });
}

}  // namespace ptxd::lower
