#include "translator/lower/address.h"

#include <llvm/IR/InstIterator.h>

#include <algorithm>

#include "translator/passes/assembly.h"

namespace ptxd::lower {
namespace {

unsigned AddressSpace(const Emitter& e, ptx::Space space) {
  switch (space) {
    case ptx::Space::kGeneric:
      return e.unit().has_windows ? kFlatSpace : kGlobalSpace;
    case ptx::Space::kGlobal:
      return kGlobalSpace;
    case ptx::Space::kShared:
      return kLdsSpace;
    case ptx::Space::kLocal:
      return kPrivateSpace;
    case ptx::Space::kConst:
    case ptx::Space::kParam:
      return kConstantSpace;
  }
}

// The address of a kernel's parameter has 64 bits. That of a device function's is a local one.
llvm::Value* ParameterPointer(Emitter& e, llvm::Value* address) {
  llvm::Value* is_local = e.CreateICmpULT(address, e.getInt64(uint64_t{1} << 32));
  address = e.CreateSelect(is_local, ToGeneric(e, address, ptx::Space::kLocal), address);
  return passes::Hide(e, e.CreateIntToPtr(address, e.getPtrTy(kFlatSpace)));
}

// A short pointer is the low half of an address. All constants lie within 2 GiB of each other, as
// do a kernel's parameters, so any one of them gives the other half.
llvm::Value* Widen(Emitter& e, llvm::Value* address, ptx::Space space) {
  if (!e.unit().unit.has_short_pointers) return address;
  const ptx::Variable* near = nullptr;
  if (space == ptx::Space::kConst) {
    const auto& imports = e.unit().unit.imports;
    const auto found = std::ranges::find(imports, space, &ptx::Variable::space);
    if (found != imports.end()) near = *found;
  } else if (space == ptx::Space::kParam && e.function().is_kernel &&
             !e.function().parameters.empty()) {
    near = e.function().parameters[0].variable;
  }
  if (near == nullptr) return address;
  llvm::Value* start = e.CreatePtrToInt(e.AddressOf(*near), e.getInt64Ty());
  llvm::Value* distance = e.CreateTrunc(e.CreateSub(address, start), e.getInt32Ty());
  return e.CreateAdd(start, e.CreateSExt(distance, e.getInt64Ty()));
}

}  // namespace

ptx::Space ConsumeSpace(Emitter& e) {
  const std::string_view word = e.OneOf({"global", "shared", "shared::cta", "shared::cluster",
                                         "local", "const", "param", "param::entry", "param::func"});
  if (word.empty()) return ptx::Space::kGeneric;
  if (word == "global") return ptx::Space::kGlobal;
  if (word == "local") return ptx::Space::kLocal;
  if (word == "const") return ptx::Space::kConst;
  // Every block is a cluster of its own.
  return word.starts_with("shared") ? ptx::Space::kShared : ptx::Space::kParam;
}

llvm::Value* ToGeneric(Emitter& e, llvm::Value* address, ptx::Space space) {
  if (space != ptx::Space::kShared && space != ptx::Space::kLocal) return Widen(e, address, space);
  // An addition, because compilers convert addresses that lie just before a variable.
  llvm::Value* start = llvm::ConstantPointerNull::get(e.getPtrTy(AddressSpace(e, space)));
  llvm::Value* window =
      e.CreatePtrToInt(e.CreateAddrSpaceCast(start, e.getPtrTy()), e.getInt64Ty());
  return e.CreateAdd(window, e.CreateSExt(e.CreateTrunc(address, e.getInt32Ty()), e.getInt64Ty()));
}

llvm::Value* Pointer(Emitter& e, const ptx::Operand& address, ptx::Space space) {
  const auto add_offset = [&](llvm::Value* base) {
    return address.value == 0 ? base : e.CreatePtrAdd(base, e.getInt64(address.value));
  };
  if (address.kind == ptx::Operand::Kind::kVariable) {
    return add_offset(e.AddressOf(*address.variable));
  }
  if (space == ptx::Space::kParam && !e.function().is_kernel) {
    return ParameterPointer(e, e.ReadBits(address));
  }
  llvm::PointerType* type = e.getPtrTy(AddressSpace(e, space));
  llvm::Type* bits = e.unit().module.getDataLayout().getIntPtrType(type);
  if (address.kind != ptx::Operand::Kind::kRegister) {
    return e.CreateIntToPtr(e.CreateTrunc(e.ReadBits(address), bits), type);
  }
  ptx::Operand base = address;
  base.value = 0;
  llvm::Value* pointer =
      add_offset(e.CreateIntToPtr(e.CreateTrunc(Widen(e, e.ReadBits(base), space), bits), type));
  // The hardware picks a flat access's window before it adds the instruction's offset, and the base
  // alone may lie outside. So nothing may be folded into that offset.
  return type->getAddressSpace() == kFlatSpace ? passes::Hide(e, pointer) : pointer;
}

llvm::AtomicOrdering ConsumeOrder(Emitter& e, llvm::AtomicOrdering otherwise) {
  const std::string_view word = e.OneOf({"relaxed", "acquire", "release", "acq_rel"});
  if (word.empty()) return otherwise;
  if (word == "relaxed") return llvm::AtomicOrdering::Monotonic;
  if (word == "acquire") return llvm::AtomicOrdering::Acquire;
  return word == "release" ? llvm::AtomicOrdering::Release : llvm::AtomicOrdering::AcquireRelease;
}

llvm::SyncScope::ID ConsumeScope(Emitter& e, std::string_view otherwise) {
  std::string_view word = e.OneOf({"cta", "cluster", "gpu", "sys"});
  if (word.empty()) word = otherwise;
  if (word == "sys") return llvm::SyncScope::System;
  return e.getContext().getOrInsertSyncScopeID(word == "gpu" ? "agent" : "workgroup");
}

void IgnoreCacheHints(Emitter& e) {
  e.Ignore({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  while (!e.StartingWith("L1").empty() || !e.StartingWith("L2").empty()) {
  }
}

void SharePointers(llvm::Function& function) {
  llvm::DenseMap<std::pair<llvm::Value*, llvm::Type*>, llvm::Instruction*> pointers;
  for (llvm::Instruction& cast : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::IntToPtrInst>(cast)) continue;
    // inttoptr cuts and extends by itself.
    llvm::Value* bits = cast.getOperand(0);
    const unsigned width = function.getParent()->getDataLayout().getTypeSizeInBits(cast.getType());
    if (llvm::isa<llvm::TruncInst>(bits) && bits->getType()->isIntegerTy(width)) {
      bits = llvm::cast<llvm::TruncInst>(bits)->getOperand(0);
    }
    if (auto* extended = llvm::dyn_cast<llvm::ZExtInst>(bits)) bits = extended->getOperand(0);
    auto* definition = llvm::dyn_cast<llvm::Instruction>(bits);
    if (definition == nullptr) continue;
    llvm::Instruction*& pointer = pointers[{definition, cast.getType()}];
    if (pointer == nullptr) {
      pointer = new llvm::IntToPtrInst(definition, cast.getType(), "",
                                       *definition->getInsertionPointAfterDef());
    }
    if (pointer == &cast) continue;
    cast.replaceAllUsesWith(pointer);
    cast.eraseFromParent();
  }
}

}  // namespace ptxd::lower
