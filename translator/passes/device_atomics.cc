#include "translator/passes/device_atomics.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <optional>
#include <utility>

#include "proto/object_info.h"

namespace ptxd::passes {
namespace {

using llvm::AtomicRMWInst;
using llvm::Instruction;
using llvm::Value;

constexpr size_t kMostRanges = 8;
constexpr size_t kMostSteps = 64;

void SayItIsOnDevice(Instruction& atomic) {
  for (const char* kind : {"amdgpu.no.fine.grained.memory", "amdgpu.no.remote.memory"}) {
    atomic.setMetadata(kind, llvm::MDNode::get(atomic.getContext(), {}));
  }
}

bool Gains(AtomicRMWInst& atomic, const llvm::TargetMachine& machine) {
  using Expansion = llvm::TargetLowering::AtomicExpansionKind;
  const auto* lowering = machine.getSubtargetImpl(*atomic.getFunction())->getTargetLowering();
  if (lowering->shouldExpandAtomicRMWInIR(&atomic) != Expansion::CmpXChg) return false;
  auto* trial = llvm::cast<AtomicRMWInst>(atomic.clone());
  trial->insertBefore(atomic.getIterator());
  SayItIsOnDevice(*trial);
  const bool gains = lowering->shouldExpandAtomicRMWInIR(trial) != Expansion::CmpXChg;
  trial->eraseFromParent();
  return gains;
}

// Where in the kernel's parameters the load reads, if it does.
std::optional<uint32_t> OffsetInParameters(const llvm::LoadInst& load) {
  int64_t inner = 0;
  const Value* base =
      llvm::GetPointerBaseWithConstantOffset(load.getPointerOperand(), inner, load.getDataLayout());
  uint64_t offset = 0;
  for (const llvm::Argument& parameter : load.getFunction()->args()) {
    offset = llvm::alignTo(offset, parameter.getParamAlign().valueOrOne());
    if (&parameter == base) return offset + inner;
    offset += parameter.getParamByRefType()->getArrayNumElements();
  }
  return std::nullopt;
}

// The only assembly that gives a value gives its operand.
bool IsOpaque(const Value* value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->isInlineAsm();
}

// The nearest parameter that the address is a sum of, with nothing scaled or widened on the way.
std::optional<uint32_t> PointerBehind(const Value* address) {
  llvm::SmallSetVector<const Value*, 16> seen;
  seen.insert(address);
  for (size_t i = 0; i < std::min(seen.size(), kMostSteps); ++i) {
    const auto* step = llvm::dyn_cast<Instruction>(seen[i]);
    if (step == nullptr || !(step->getType()->isPointerTy() || step->getType()->isIntegerTy(64)))
      continue;
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(step)) {
      if (const auto offset = OffsetInParameters(*load)) return offset;
    } else if (llvm::isa<llvm::GetElementPtrInst>(step)) {
      seen.insert(step->getOperand(0));
    } else if (llvm::isa<llvm::CastInst, llvm::PHINode, llvm::SelectInst>(step) ||
               step->getOpcode() == Instruction::Add || IsOpaque(step)) {
      seen.insert_range(step->operand_values());
    }
  }
  return std::nullopt;
}

struct Found {
  std::vector<uint32_t> pointers;
  // Each with its index in `pointers`.
  std::vector<std::pair<AtomicRMWInst*, size_t>> atomics;
};

Found Find(llvm::Function& kernel, const llvm::TargetMachine& machine) {
  Found found;
  for (Instruction& instruction : llvm::instructions(kernel)) {
    auto* atomic = llvm::dyn_cast<AtomicRMWInst>(&instruction);
    if (atomic == nullptr || !Gains(*atomic, machine)) continue;
    const auto offset = PointerBehind(atomic->getPointerOperand());
    if (!offset) continue;
    const size_t index = llvm::find(found.pointers, *offset) - found.pointers.begin();
    if (index == kMostRanges) continue;
    if (index == found.pointers.size()) found.pointers.push_back(*offset);
    found.atomics.emplace_back(atomic, index);
  }
  return found;
}

llvm::Function* WithRanges(llvm::Function& kernel, size_t count) {
  llvm::IRBuilder<> b(kernel.getContext());
  std::vector<llvm::Type*> types = kernel.getFunctionType()->params();
  types.push_back(b.getPtrTy(llvm::AMDGPUAS::CONSTANT_ADDRESS));
  auto* form = llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), types, false),
                                      kernel.getLinkage(), kernel.getName() + kDeviceSuffix,
                                      kernel.getParent());
  form->copyAttributesFrom(&kernel);
  form->copyMetadata(&kernel, 0);
  llvm::AttrBuilder last(kernel.getContext());
  last.addByRefAttr(llvm::ArrayType::get(b.getInt8Ty(), 16 * count));
  form->addParamAttrs(kernel.arg_size(), last.addAlignmentAttr(8));
  form->splice(form->begin(), &kernel);
  for (llvm::Argument& parameter : kernel.args())
    parameter.replaceAllUsesWith(form->getArg(parameter.getArgNo()));
  kernel.eraseFromParent();
  return form;
}

struct Range {
  uint32_t pointer;
  Value* start;
  Value* size;
};

// An address that is the pointer plus an offset needs only a comparison. One below the pointer then
// counts as a stray.
Value* IsStray(llvm::IRBuilder<>& b, Value* address, const Range& range) {
  const Value* sum = address;
  while (llvm::isa<llvm::PtrToIntInst, llvm::IntToPtrInst>(sum) || IsOpaque(sum))
    sum = llvm::cast<Instruction>(sum)->getOperand(0);
  if (llvm::Operator::getOpcode(sum) == Instruction::Add) {
    for (const llvm::Use& term : llvm::cast<llvm::User>(sum)->operands()) {
      auto* pointer = llvm::dyn_cast<llvm::LoadInst>(term);
      if (pointer == nullptr || OffsetInParameters(*pointer) != range.pointer) continue;
      llvm::IRBuilder<> once(pointer->getNextNode());
      Value* passed = once.CreateSub(pointer, range.start);
      return b.CreateICmpUGE(
          term.getUser()->getOperand(1 - term.getOperandNo()),
          once.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, range.size, passed));
    }
  }
  return b.CreateICmpUGE(b.CreateSub(address, range.start), range.size);
}

void Split(AtomicRMWInst& atomic, const Range& range, unsigned wave_size) {
  llvm::IRBuilder<> b(&atomic);
  Value* address = b.CreatePtrToInt(atomic.getPointerOperand(), b.getInt64Ty());
  // One branch for the whole wave is the cheapest.
  Value* strays = b.CreateIntrinsic(llvm::Intrinsic::amdgcn_ballot, {b.getIntNTy(wave_size)},
                                    {IsStray(b, address, range)});
  Instruction* inside = nullptr;
  Instruction* outside = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(b.CreateIsNull(strays), atomic.getIterator(), &inside,
                                      &outside);
  b.SetInsertPoint(&atomic);
  llvm::PHINode* old = b.CreatePHI(atomic.getType(), 2);
  atomic.replaceAllUsesWith(old);
  atomic.moveBefore(outside->getIterator());
  b.SetInsertPoint(inside);
  Value* global = b.CreateIntToPtr(address, b.getPtrTy(llvm::AMDGPUAS::GLOBAL_ADDRESS));
  Instruction* fast = b.Insert(atomic.clone());
  if (atomic.getPointerAddressSpace() == llvm::AMDGPUAS::FLAT_ADDRESS) fast->setOperand(0, global);
  SayItIsOnDevice(*fast);
  old->addIncoming(fast, inside->getParent());
  old->addIncoming(&atomic, outside->getParent());
  if (old->use_empty()) old->eraseFromParent();
}

}  // namespace

bool GainsFromDeviceAtomics(llvm::Function& kernel, const llvm::TargetMachine& machine) {
  return !Find(kernel, machine).atomics.empty();
}

std::vector<uint32_t> UseDeviceAtomics(llvm::Function& kernel, const llvm::TargetMachine& machine,
                                       unsigned wave_size) {
  const Found found = Find(kernel, machine);
  llvm::Function* form = WithRanges(kernel, found.pointers.size());
  llvm::IRBuilder<> b(&*form->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  std::vector<Value*> words(2 * found.pointers.size());
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = b.CreateLoad(b.getInt64Ty(),
                            b.CreatePtrAdd(form->getArg(form->arg_size() - 1), b.getInt64(8 * i)));
  }
  for (const auto& [atomic, index] : found.atomics)
    Split(*atomic, {found.pointers[index], words[2 * index], words[2 * index + 1]}, wave_size);
  return found.pointers;
}

}  // namespace ptxd::passes
