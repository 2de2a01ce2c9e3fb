#include <algorithm>

#include "translator/lower/address.h"
#include "translator/lower/emitter.h"
#include "translator/lower/memory/atomic.h"

namespace ptxd::lower {
namespace {

using Order = llvm::AtomicOrdering;

// All that the modifiers of a load or store say.
struct Access {
  llvm::Value* pointer;
  llvm::Type* type;
  llvm::Align alignment;
  Order order = Order::NotAtomic;
  llvm::SyncScope::ID scope = llvm::SyncScope::System;
  bool is_volatile = false;
  // AMDGPU has no atomic vector access, but programs rely on one arriving whole. A volatile access
  // is one instruction that goes past the near caches, and a fence gives it its order.
  bool needs_fence = false;
};

Access Describe(Emitter& e, const ptx::Instruction& in, const ptx::Operand& address, size_t count) {
  Access access{.pointer = Pointer(e, address, ConsumeSpace(e))};
  const unsigned bits = ptx::Bits(in.type());
  access.type = e.TypeOf(in.type());
  if (count > 1) access.type = llvm::FixedVectorType::get(access.type, count);
  if (bits == 128) access.type = llvm::FixedVectorType::get(e.getInt32Ty(), 4);
  access.alignment = llvm::Align(std::min<size_t>(bits / 8 * count, 16));
  if (address.kind == ptx::Operand::Kind::kVariable) {
    const ptx::Variable& variable = *address.variable;
    const llvm::Align known =
        variable.is_kernel_parameter ? llvm::Align(variable.alignment) : AlignmentOf(variable);
    if (variable.space == ptx::Space::kParam) {
      access.alignment = std::min(access.alignment, llvm::commonAlignment(known, address.value));
    }
  }

  access.order = ConsumeOrder(e, Order::NotAtomic);
  access.scope = ConsumeScope(e, "sys");
  // .cv and .wt ask for memory itself, and .cg for the cache that all blocks share.
  access.is_volatile = !e.OneOf({"volatile", "mmio", "cv", "wt"}).empty();
  if (in.opcode() == "ld" && e.Has("cg") && !in.Mentions("nc")) access.is_volatile = true;
  e.Ignore({"weak", "v2", "v4", "v8"});
  IgnoreCacheHints(e);

  const unsigned space = access.pointer->getType()->getPointerAddressSpace();
  if (space == kPrivateSpace || space == kConstantSpace) access.order = Order::NotAtomic;
  if (access.order != Order::NotAtomic && access.type->isVectorTy()) {
    access.is_volatile = true;
    access.needs_fence = access.order != Order::Monotonic;
  }
  return access;
}

template <typename LoadOrStore>
void ApplyOrder(LoadOrStore* instruction, const Access& access) {
  if (access.order != Order::NotAtomic && !access.type->isVectorTy()) {
    instruction->setAtomic(access.order, access.scope);
  }
}

}  // namespace

void LowerLoad(Emitter& e, const ptx::Instruction& in) {
  const size_t count = in[0].kind == ptx::Operand::Kind::kList ? in[0].index : 1;
  const Access access = Describe(e, in, in[1], count);
  llvm::LoadInst* load =
      e.CreateAlignedLoad(access.type, access.pointer, access.alignment, access.is_volatile);
  ApplyOrder(load, access);
  if (access.needs_fence) e.CreateFence(access.order, access.scope);
  // Lets a uniform load use the scalar unit. !invariant.load would also let it move past a store,
  // and kernels that work in place do read through .nc what they overwrite later.
  if (e.Has("nc") || in.opcode() == "ldu") {
    load->setMetadata("amdgpu.noclobber", llvm::MDNode::get(e.getContext(), {}));
  }
  if (count == 1) {
    e.Write(in[0], load);
    return;
  }
  Values elements;
  for (size_t i = 0; i < count; ++i) elements.push_back(e.CreateExtractElement(load, i));
  e.WriteElements(in[0], elements);
}

void LowerStore(Emitter& e, const ptx::Instruction& in) {
  const auto elements = in[1].elements();
  const Access access = Describe(e, in, in[0], elements.size());
  if (access.pointer->getType()->getPointerAddressSpace() == kConstantSpace) {
    e.Refuse("constant memory and kernel parameters cannot be written");
    return;
  }
  if (access.needs_fence) e.CreateFence(access.order, access.scope);
  if (elements.size() == 1) {
    llvm::Value* value = e.CreateBitCast(e.Read(elements[0]), access.type);
    if (in.type() == ptx::Type::kB128 && access.order != Order::NotAtomic) {
      return StoreWideAtomically(e, access.pointer, value);
    }
    ApplyOrder(e.CreateAlignedStore(value, access.pointer, access.alignment, access.is_volatile),
               access);
    return;
  }
  if (!std::ranges::all_of(elements, &ptx::Operand::is_present)) {
    // The memory under a sink stays as it is.
    const uint64_t size = ptx::Bits(in.type()) / 8;
    for (size_t i = 0; i < elements.size(); ++i) {
      if (!elements[i].is_present()) continue;
      e.CreateAlignedStore(e.Read(elements[i]),
                           e.CreatePtrAdd(access.pointer, e.getInt64(i * size)), llvm::Align(size),
                           access.is_volatile);
    }
    return;
  }
  llvm::Value* vector = llvm::PoisonValue::get(access.type);
  for (size_t i = 0; i < elements.size(); ++i) {
    vector = e.CreateInsertElement(vector, e.Read(elements[i]), i);
  }
  e.CreateAlignedStore(vector, access.pointer, access.alignment, access.is_volatile);
}

// Prefetches and cache policies change no result.
void LowerCacheHint(Emitter& e, const ptx::Instruction& /*in*/) {
  ConsumeSpace(e);
  IgnoreCacheHints(e);
}

void LowerCreatePolicy(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"range", "fractional", "cvt"});
  LowerCacheHint(e, in);
  e.Write(in[0], e.getInt64(0));
}

}  // namespace ptxd::lower
