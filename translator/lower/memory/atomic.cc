#include "translator/lower/memory/atomic.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "translator/lower/address.h"
#include "translator/lower/emitter.h"
#include "translator/lower/object_module.h"
#include "translator/passes/assembly.h"

namespace ptxd::lower {
namespace {

using Order = llvm::AtomicOrdering;
using Rmw = llvm::AtomicRMWInst;

struct Atomic {
  llvm::Value* pointer;
  Order order;
  llvm::SyncScope::ID scope;
};

Atomic Describe(Emitter& e, const ptx::Operand& address) {
  IgnoreCacheHints(e);
  e.Ignore({"noftz", "mmio", "v2", "v4", "v8"});
  const Atomic atomic{.pointer = Pointer(e, address, ConsumeSpace(e)),
                      .order = ConsumeOrder(e, Order::Monotonic),
                      .scope = ConsumeScope(e, "gpu")};
  const unsigned space = atomic.pointer->getType()->getPointerAddressSpace();
  if (space == kPrivateSpace || space == kConstantSpace) {
    e.Refuse("an atomic operation needs global or shared memory");
  }
  return atomic;
}

llvm::Value* CompareAndSwap(Emitter& e, const Atomic& atomic, llvm::Value* expected,
                            llvm::Value* desired) {
  const Order on_failure = llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(atomic.order);
  return e.CreateAtomicCmpXchg(atomic.pointer, expected, desired, {}, atomic.order, on_failure,
                               atomic.scope);
}

// Replaces the value by `update(value)`, and returns the old one. Both are integers.
llvm::Value* Update(Emitter& e, const Atomic& atomic, llvm::Type* type,
                    llvm::function_ref<llvm::Value*(llvm::Value*)> update) {
  llvm::AllocaInst* seen = e.Temporary(type);
  llvm::LoadInst* first = e.CreateLoad(type, atomic.pointer);
  first->setAtomic(Order::Monotonic, atomic.scope);
  e.CreateStore(first, seen);
  e.DoWhile([&] {
    llvm::Value* old = e.CreateLoad(type, seen);
    llvm::Value* result = CompareAndSwap(e, atomic, old, update(old));
    e.CreateStore(e.CreateExtractValue(result, 0), seen);
    return e.CreateNot(e.CreateExtractValue(result, 1));
  });
  return e.CreateLoad(type, seen);
}

// LLVM makes it a loop wherever the hardware's might do nothing on host memory. On a uniform
// address it would add up the wave first, which rounds differently.
llvm::Value* Add(Emitter& e, const Atomic& atomic, llvm::Value* value) {
  return e.CreateAtomicRMW(Rmw::FAdd, passes::Hide(e, atomic.pointer), value, {}, atomic.order,
                           atomic.scope);
}

// In global memory, atom.add.f32 flushes denormals. In shared memory it keeps them.
llvm::Value* AddF32Flushing(Emitter& e, const Atomic& atomic, llvm::Value* addend) {
  llvm::Value* keeps = e.getFalse();
  if (atomic.pointer->getType()->getPointerAddressSpace() == kFlatSpace) {
    keeps = e.CreateIntrinsic(llvm::Intrinsic::amdgcn_is_shared, {}, {atomic.pointer});
  }
  const auto flush = [&](llvm::Value* bits) {
    llvm::Value* stays = e.CreateOr(keeps, e.CreateIsNotNull(e.CreateAnd(bits, 0x7f800000)));
    return e.CreateSelect(stays, bits, e.CreateAnd(bits, 0x80000000));
  };
  const auto as_float = [&](llvm::Value* bits) { return e.CreateBitCast(bits, e.getFloatTy()); };
  addend = as_float(flush(addend));
  return Update(e, atomic, e.getInt32Ty(), [&](llvm::Value* old) {
    return flush(e.CreateBitCast(e.CreateFAdd(as_float(flush(old)), addend), e.getInt32Ty()));
  });
}

llvm::Type* FloatType(Emitter& e, ptx::Type type) {
  if (type == ptx::Type::kBf16) return e.getBFloatTy();
  if (type == ptx::Type::kBf16x2) return llvm::FixedVectorType::get(e.getBFloatTy(), 2);
  return e.TypeOf(type);
}

// With an addend that is not tiny, no denormal can be the sum or make a difference to it. A lane
// with a tiny one adds it the slow way, and then adds -0 with the others.
llvm::Value* AddF32(Emitter& e, const Atomic& atomic, llvm::Value* bits) {
  llvm::Type* real = e.getFloatTy();
  llvm::Value* size = e.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, e.CreateBitCast(bits, real));
  llvm::Value* is_tiny = e.CreateFCmpOLT(size, llvm::ConstantFP::get(real, 0x1p-100));
  llvm::AllocaInst* old = e.Temporary(e.getInt32Ty());
  llvm::AllocaInst* addend = e.Temporary(e.getInt32Ty());
  e.CreateStore(bits, addend);
  e.If(is_tiny, [&] {
    e.CreateStore(AddF32Flushing(e, atomic, bits), old);
    e.CreateStore(e.getInt32(0x80000000), addend);
  });
  llvm::Value* sum = Add(e, atomic, e.CreateBitCast(e.CreateLoad(e.getInt32Ty(), addend), real));
  llvm::cast<llvm::Instruction>(sum)->setMetadata("amdgpu.ignore.denormal.mode",
                                                  llvm::MDNode::get(e.getContext(), {}));
  return e.CreateSelect(is_tiny, e.CreateLoad(e.getInt32Ty(), old),
                        e.CreateBitCast(sum, e.getInt32Ty()));
}

llvm::Value* FloatOperation(Emitter& e, const Atomic& atomic, ptx::Type type,
                            std::string_view operation, llvm::Value* bits) {
  const bool in_lds = atomic.pointer->getType()->getPointerAddressSpace() == kLdsSpace;
  if (type == ptx::Type::kF32) {
    return in_lds ? Add(e, atomic, e.CreateBitCast(bits, e.getFloatTy())) : AddF32(e, atomic, bits);
  }
  llvm::Type* real = FloatType(e, type);
  llvm::Value* value = e.CreateBitCast(bits, real);
  if (operation == "add" && ptx::Bits(type) >= 32 && !in_lds) return Add(e, atomic, value);
  return Update(e, atomic, bits->getType(), [&](llvm::Value* old_bits) {
    llvm::Value* old = e.CreateBitCast(old_bits, real);
    if (operation == "add") return e.CreateBitCast(e.CreateFAdd(old, value), bits->getType());
    // A NaN loses to a number, and -0 is less than +0.
    const bool is_min = operation == "min";
    llvm::Type* lanes = real->getWithNewType(e.getInt16Ty());
    llvm::Value* a = e.CreateBitCast(old, lanes);
    llvm::Value* b = e.CreateBitCast(value, lanes);
    llvm::Value* result =
        e.CreateSelect(is_min ? e.CreateFCmpOLT(old, value) : e.CreateFCmpOGT(old, value), a, b);
    result = e.CreateSelect(e.CreateFCmpOEQ(old, value),
                            is_min ? e.CreateOr(a, b) : e.CreateAnd(a, b), result);
    llvm::Value* if_nan =
        e.CreateSelect(e.CreateFCmpUNO(old, old), llvm::ConstantInt::get(lanes, 0x7fff), a);
    result = e.CreateSelect(e.CreateFCmpUNO(value, value), if_nan, result);
    return e.CreateBitCast(result, bits->getType());
  });
}

Rmw::BinOp IntegerOperation(std::string_view operation, bool is_signed) {
  if (operation == "add") return Rmw::Add;
  if (operation == "and") return Rmw::And;
  if (operation == "or") return Rmw::Or;
  if (operation == "xor") return Rmw::Xor;
  if (operation == "inc") return Rmw::UIncWrap;
  if (operation == "dec") return Rmw::UDecWrap;
  if (operation == "min") return is_signed ? Rmw::Min : Rmw::UMin;
  if (operation == "max") return is_signed ? Rmw::Max : Rmw::UMax;
  return Rmw::Xchg;
}

llvm::Value* Operation(Emitter& e, const Atomic& atomic, ptx::Type type, std::string_view operation,
                       llvm::Value* bits) {
  if (ptx::IsFloat(type)) return FloatOperation(e, atomic, type, operation, bits);
  return e.CreateAtomicRMW(IntegerOperation(operation, ptx::IsSigned(type)), atomic.pointer, bits,
                           {}, atomic.order, atomic.scope);
}

// Each element of a vector is an atomic operation of its own.
Values ReadModifyWrite(Emitter& e, ptx::Type type, const ptx::Operand& address,
                       const ptx::Operand& source) {
  const Atomic first = Describe(e, address);
  const std::string_view operation =
      e.OneOf({"add", "and", "or", "xor", "inc", "dec", "min", "max", "exch"});
  Values old;
  for (const ptx::Operand& element : source.elements()) {
    Atomic atomic = first;
    if (!old.empty()) {
      atomic.pointer = e.CreatePtrAdd(first.pointer, e.getInt64(old.size() * ptx::Bits(type) / 8));
    }
    old.push_back(Operation(e, atomic, type, operation, e.ReadBits(element)));
  }
  return old;
}

llvm::Value* Locks(Emitter& e) {
  return e.CreateLoad(e.getPtrTy(kGlobalSpace), LoadersVariable(e.unit().module, kLocksSymbol));
}

// `expected` is null for an exchange. The lock orders it as strongly as any instruction asks.
llvm::Value* UnderLock(Emitter& e, llvm::Value* pointer, llvm::Value* expected,
                       llvm::Value* desired) {
  llvm::Type* type = llvm::FixedVectorType::get(e.getInt32Ty(), 4);
  return e.CallRuntime(
      "__ptxd_wide_atomic", type,
      {Locks(e), e.getInt32(kLockCount), e.CreateAddrSpaceCast(pointer, e.getPtrTy()),
       e.getInt32(expected != nullptr ? 1 : 0),
       e.CreateBitCast(expected != nullptr ? expected : desired, type),
       e.CreateBitCast(desired, type)});
}

}  // namespace

void StoreWideAtomically(Emitter& e, llvm::Value* pointer, llvm::Value* value) {
  // With no locks, no kernel can be in the middle of an exchange.
  llvm::Value* has_locks = e.CreateIsNotNull(Locks(e));
  e.If(has_locks, [&] { UnderLock(e, pointer, nullptr, value); });
  e.If(e.CreateNot(has_locks),
       [&] { e.CreateAlignedStore(value, pointer, llvm::Align(16), /*isVolatile=*/true); });
}

void LowerWideAtomic(Emitter& e, const ptx::Instruction& in) {
  const bool compares = e.OneOf({"cas", "exch"}) == "cas";
  const Atomic atomic = Describe(e, in[1]);
  e.If(e.CreateIsNull(Locks(e)), [&] { e.CreateIntrinsic(llvm::Intrinsic::trap, {}); });
  e.Write(in[0], UnderLock(e, atomic.pointer, compares ? e.ReadBits(in[2]) : nullptr,
                           e.ReadBits(in[compares ? 3 : 2])));
}

void ReduceInto(Emitter& e, llvm::Value* pointer, ptx::Type type, std::string_view operation,
                llvm::Value* bits) {
  Operation(e, {pointer, Order::Monotonic, e.getContext().getOrInsertSyncScopeID("agent")}, type,
            operation, bits);
}

void LowerAtomic(Emitter& e, const ptx::Instruction& in) {
  e.WriteElements(in[0], ReadModifyWrite(e, in.type(), in[1], in[2]));
}

void LowerReduction(Emitter& e, const ptx::Instruction& in) {
  ReadModifyWrite(e, in.type(), in[0], in[1]);
}

void LowerCompareAndSwap(Emitter& e, const ptx::Instruction& in) {
  e.Ignore({"cas"});
  const Atomic atomic = Describe(e, in[1]);
  llvm::Value* expected = e.ReadBits(in[2]);
  e.Write(in[0], e.CreateExtractValue(CompareAndSwap(e, atomic, expected, e.ReadBits(in[3])), 0));
}

void LowerFence(Emitter& e, const ptx::Instruction& in) {
  const bool sequential = e.Has("sc") || in.opcode() == "membar";
  e.Ignore({"gl", "mbarrier_init", "async::generic"});
  e.StartingWith("sync_restrict");
  const Order order =
      sequential ? Order::SequentiallyConsistent : ConsumeOrder(e, Order::AcquireRelease);
  e.CreateFence(order, ConsumeScope(e, "gpu"));
}

// Asynchronous operations use ordinary accesses here, so program order already covers them.
void LowerAsyncProxyFence(Emitter& e, const ptx::Instruction& /*in*/) {
  e.StartingWith("async");
  ConsumeSpace(e);
}

// The compiler must not assume that the two addresses are different memory.
void LowerAliasFence(Emitter& e, const ptx::Instruction& /*in*/) {
  e.Ignore({"alias"});
  e.CreateFence(Order::SequentiallyConsistent, ConsumeScope(e, "gpu"));
}

}  // namespace ptxd::lower
