#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <algorithm>

#include "translator/lower/address.h"
#include "translator/lower/emitter.h"

namespace ptxd::lower {
namespace {

llvm::Value* IsWithin(Emitter& e, llvm::Value* address, llvm::Value* start, uint64_t size) {
  llvm::Value* offset = e.CreateSub(address, e.CreatePtrToInt(start, e.getInt64Ty()));
  return e.CreateICmpULT(offset, e.getInt64(size));
}

llvm::Value* IsInWindow(Emitter& e, llvm::Value* address, llvm::Intrinsic::ID test) {
  return e.CreateIntrinsic(test, {}, {e.CreateIntToPtr(address, e.getPtrTy())});
}

// Constant memory is ordinary memory here, so only the variables' own bounds tell it apart.
llvm::Value* IsConstant(Emitter& e, llvm::Value* address) {
  llvm::Value* found = e.getFalse();
  for (const ptx::Variable* variable : e.unit().unit.imports) {
    if (variable->space != ptx::Space::kConst) continue;
    found = e.CreateOr(found, IsWithin(e, address, e.AddressOf(*variable), variable->size));
  }
  return found;
}

// The hidden arguments follow the parameters, and device functions can reach only those.
llvm::Value* IsParameter(Emitter& e, llvm::Value* address) {
  // In the dispatch packet, kernarg_address is at offset 40.
  llvm::Value* packet = e.CreateIntrinsic(llvm::Intrinsic::amdgcn_dispatch_ptr, {});
  llvm::Value* start =
      e.CreateAlignedLoad(e.getInt64Ty(), e.CreatePtrAdd(packet, e.getInt64(40)), llvm::Align(8));
  llvm::Value* end = e.CreatePtrToInt(
      e.CreateIntrinsic(llvm::Intrinsic::amdgcn_implicitarg_ptr, {}), e.getInt64Ty());
  return e.CreateAnd(e.CreateICmpUGE(address, start), e.CreateICmpULT(address, end));
}

}  // namespace

void LowerMove(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"v2", "v4"});
  const size_t to = in[0].elements().size();
  const size_t from = in[1].elements().size();
  if (to == from) {
    e.WriteElements(in[0], e.ReadElements(in[1]));
    return;
  }
  const unsigned bits = ptx::Bits(in.type());
  const auto parts = [&](size_t count) {
    return llvm::FixedVectorType::get(e.getIntNTy(bits / count), count);
  };
  llvm::Value* whole = llvm::PoisonValue::get(parts(from));
  for (size_t i = 0; i < from; ++i) {
    whole = e.CreateInsertElement(whole, e.ReadBits(in[1].elements()[i]), i);
  }
  if (from == 1) whole = e.ReadBits(in[1]);
  if (to == 1) {
    e.Write(in[0], whole);
    return;
  }
  whole = e.CreateBitCast(whole, parts(to));
  for (size_t i = 0; i < to; ++i) e.Write(in[0].elements()[i], e.CreateExtractElement(whole, i));
}

void LowerConvertAddress(Emitter& e, const ptx::Instruction& in) {
  ptx::Space space = ConsumeSpace(e);
  llvm::Value* address = e.ReadBits(in[1]);
  if (e.Has("to")) {
    if (space == ptx::Space::kShared || space == ptx::Space::kLocal) {
      address = e.CreateSExt(e.CreateTrunc(address, e.getInt32Ty()), e.getInt64Ty());
    }
    e.Write(in[0], address);
    return;
  }
  if (space == ptx::Space::kParam && in[1].kind == ptx::Operand::Kind::kVariable &&
      !in[1].variable->is_kernel_parameter) {
    space = ptx::Space::kLocal;
  }
  e.Write(in[0], ToGeneric(e, address, space));
}

void LowerIsSpace(Emitter& e, const ptx::Instruction& in) {
  const ptx::Space space = ConsumeSpace(e);
  llvm::Value* address = e.ReadBits(in[1]);
  const auto is_shared = [&] { return IsInWindow(e, address, llvm::Intrinsic::amdgcn_is_shared); };
  const auto is_local = [&] { return IsInWindow(e, address, llvm::Intrinsic::amdgcn_is_private); };
  switch (space) {
    case ptx::Space::kShared:
      return e.Write(in[0], is_shared());
    case ptx::Space::kLocal:
      return e.Write(in[0], is_local());
    case ptx::Space::kConst:
      return e.Write(in[0], IsConstant(e, address));
    case ptx::Space::kParam:
      return e.Write(in[0], IsParameter(e, address));
    case ptx::Space::kGlobal:
    case ptx::Space::kGeneric:
      return e.Write(in[0],
                     e.CreateNot(e.CreateOr({is_shared(), is_local(), IsConstant(e, address)})));
  }
}

}  // namespace ptxd::lower
