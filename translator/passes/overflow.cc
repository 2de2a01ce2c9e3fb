#include "translator/passes/overflow.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <vector>

#include "proto/object_info.h"

namespace ptxd::passes {
namespace {

using llvm::AMDGPUAS::CONSTANT_ADDRESS;
using llvm::AMDGPUAS::FLAT_ADDRESS;
using llvm::AMDGPUAS::LOCAL_ADDRESS;

// In runtime/overflow.c.
constexpr llvm::StringRef kEnter = "__ptxd_overflow_enter";
constexpr llvm::StringRef kLeave = "__ptxd_overflow_leave";
constexpr llvm::StringRef kStart = "__ptxd_overflow_start";
constexpr llvm::StringRef kSharedBytes = "__ptxd_shared_bytes";
constexpr llvm::StringRef kOverflowSharedBytes = "__ptxd_overflow_shared_bytes";

// More than any GPU's shared memory, and far less than the window that generic addresses see it in.
constexpr uint64_t kMaxOverflowBytes = 1 << 24;

bool MayOverflow(const llvm::Value* pointer) {
  if (!pointer->getType()->isPointerTy()) return false;
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space != FLAT_ADDRESS && space != LOCAL_ADDRESS) return false;
  const llvm::Value* object = llvm::getUnderlyingObject(pointer);
  // Static variables come first in LDS, and the dynamic one is only declared.
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
  return global != nullptr ? global->isDeclaration() : !llvm::isa<llvm::AllocaInst>(object);
}

// Null if it is no load, store or atomic.
llvm::Use* PointerOf(llvm::Instruction& in) {
  if (llvm::isa<llvm::StoreInst>(in)) return &in.getOperandUse(1);
  if (llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(in)) {
    return &in.getOperandUse(0);
  }
  return nullptr;
}

// An access that is wider than its alignment could lie on both sides of the end of LDS.
void SplitIfUnaligned(llvm::Instruction& in) {
  llvm::Value* pointer = llvm::getLoadStorePointerOperand(&in);
  if (pointer == nullptr || !MayOverflow(pointer)) return;
  llvm::Type* type = llvm::getLoadStoreType(&in);
  const llvm::Align alignment = llvm::getLoadStoreAlignment(&in);
  const uint64_t size = in.getDataLayout().getTypeStoreSize(type);
  if (size <= alignment.value()) return;

  llvm::IRBuilder<> b(&in);
  const uint64_t step = llvm::commonAlignment(alignment, size).value();
  auto* pieces = llvm::FixedVectorType::get(b.getIntNTy(8 * step), size / step);
  llvm::Type* whole = b.getIntNTy(8 * size);
  const bool stores = llvm::isa<llvm::StoreInst>(in);
  llvm::Value* value =
      stores ? b.CreateBitCast(b.CreateBitOrPointerCast(in.getOperand(0), whole), pieces)
             : llvm::PoisonValue::get(pieces);
  for (uint64_t i = 0; i < size / step; ++i) {
    llvm::Value* at = b.CreatePtrAdd(pointer, b.getInt32(i * step));
    if (stores) {
      b.CreateAlignedStore(b.CreateExtractElement(value, i), at, llvm::Align(step),
                           in.isVolatile());
    } else {
      value = b.CreateInsertElement(
          value,
          b.CreateAlignedLoad(pieces->getElementType(), at, llvm::Align(step), in.isVolatile()), i);
    }
  }
  if (!stores) in.replaceAllUsesWith(b.CreateBitOrPointerCast(b.CreateBitCast(value, whole), type));
  in.eraseFromParent();
}

// `start` is the global address of the first byte past LDS.
llvm::Value* Redirect(llvm::IRBuilder<>& b, llvm::Value* pointer, llvm::Value* start,
                      uint32_t lds_bytes) {
  llvm::Type* i64 = b.getInt64Ty();
  llvm::Value* window =
      b.CreatePtrToInt(b.CreateAddrSpaceCast(
                           llvm::ConstantPointerNull::get(b.getPtrTy(LOCAL_ADDRESS)), b.getPtrTy()),
                       i64);
  llvm::Value* address = b.CreatePtrToInt(pointer, i64);
  llvm::Value* lds = b.getInt64(lds_bytes);
  if (pointer->getType()->getPointerAddressSpace() == LOCAL_ADDRESS) {
    llvm::Value* base =
        b.CreateSelect(b.CreateICmpULT(address, lds), window, b.CreateSub(start, lds));
    return b.CreateIntToPtr(b.CreateAdd(base, address), b.getPtrTy());
  }
  llvm::Value* past = b.CreateSub(address, b.CreateAdd(window, lds));
  llvm::Value* overflows = b.CreateICmpULT(past, b.getInt64(kMaxOverflowBytes));
  return b.CreateIntToPtr(b.CreateSelect(overflows, b.CreateAdd(start, past), address),
                          b.getPtrTy());
}

llvm::Error RedirectAccesses(llvm::Function& function, uint32_t lds_bytes) {
  for (llvm::Instruction& in : llvm::make_early_inc_range(llvm::instructions(function))) {
    SplitIfUnaligned(in);
  }
  llvm::IRBuilder<> b(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  llvm::Value* start = b.CreateCall(function.getParent()->getFunction(kStart));
  for (llvm::Instruction& in : llvm::instructions(function)) {
    if (llvm::Use* pointer = PointerOf(in); pointer != nullptr && MayOverflow(*pointer)) {
      b.SetInsertPoint(&in);
      pointer->set(Redirect(b, *pointer, start, lds_bytes));
    }
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&in);
    if (intrinsic != nullptr && intrinsic->mayReadOrWriteMemory() &&
        llvm::any_of(intrinsic->args(), MayOverflow)) {
      return llvm::createStringError(intrinsic->getCalledFunction()->getName() +
                                     " cannot reach shared memory past the end of LDS");
    }
  }
  return llvm::Error::success();
}

class Copier {
 public:
  explicit Copier(llvm::Module& module) : module_(module) {
    for (llvm::Function& function : module) {
      if (function.hasAddressTaken()) address_taken_.push_back(&function);
    }
  }

  llvm::Function* CopyKernel(llvm::Function& kernel) {
    llvm::LLVMContext& context = module_.getContext();
    std::vector<llvm::Type*> parameters = kernel.getFunctionType()->params();
    parameters.push_back(llvm::PointerType::get(context, CONSTANT_ADDRESS));
    auto* copy =
        llvm::Function::Create(llvm::FunctionType::get(kernel.getReturnType(), parameters, false),
                               kernel.getLinkage(), kernel.getName() + kOverflowSuffix, module_);
    llvm::ValueToValueMapTy values;
    for (llvm::Argument& argument : kernel.args()) {
      values[&argument] = copy->getArg(argument.getArgNo());
    }
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(copy, &kernel, values, llvm::CloneFunctionChangeType::LocalChangesOnly,
                            returns);
    llvm::AttrBuilder last(context);
    last.addByRefAttr(
        llvm::ArrayType::get(llvm::Type::getInt8Ty(context), kOverflowParameterBytes));
    copy->addParamAttrs(kernel.arg_size(), last.addAlignmentAttr(8));
    copies_[&kernel] = copy;
    return copy;
  }

  // Makes the copies call copies, and returns them all.
  std::vector<llvm::Function*> Finish() {
    std::vector<llvm::Function*> all;
    while (all.size() < copies_.size()) {
      all.push_back(copies_.begin()[all.size()].second);
      for (llvm::Instruction& in : llvm::instructions(all.back())) {
        if (auto* call = llvm::dyn_cast<llvm::CallInst>(&in)) CallCopy(*call);
      }
    }
    return all;
  }

 private:
  llvm::Function* CopyOf(llvm::Function& function) {
    if (function.getName() == kSharedBytes) return module_.getFunction(kOverflowSharedBytes);
    if (function.isDeclaration()) return &function;
    llvm::Function*& copy = copies_[&function];
    if (copy != nullptr) return copy;
    llvm::ValueToValueMapTy values;
    copy = llvm::CloneFunction(&function, values);
    // A library's function may declare that it touches only what its arguments point to.
    copy->removeFnAttr(llvm::Attribute::Memory);
    return copy;
  }

  void CallCopy(llvm::CallInst& call) {
    if (auto* callee = llvm::dyn_cast<llvm::Function>(call.getCalledOperand())) {
      call.setCalledOperand(CopyOf(*callee));
    } else if (!call.isInlineAsm()) {
      call.setCalledOperand(llvm::IRBuilder<>(&call).CreateCall(Lookup(), call.getCalledOperand()));
    }
  }

  // Function pointers keep their values, since both forms share the module's variables. So a call
  // through one looks up the copy first.
  llvm::Function* Lookup() {
    if (lookup_ != nullptr) return lookup_;
    llvm::Type* pointer = llvm::PointerType::get(module_.getContext(), FLAT_ADDRESS);
    lookup_ = llvm::Function::Create(llvm::FunctionType::get(pointer, {pointer}, false),
                                     llvm::GlobalValue::InternalLinkage, "ptxd.copy", module_);
    // The target and the denormal mode.
    lookup_->addFnAttrs(llvm::AttrBuilder(
        module_.getContext(), module_.getFunction(kLeave)->getAttributes().getFnAttrs()));
    llvm::IRBuilder<> b(llvm::BasicBlock::Create(module_.getContext(), "", lookup_));
    llvm::Value* found = lookup_->getArg(0);
    for (llvm::Function* function : address_taken_) {
      found =
          b.CreateSelect(b.CreateICmpEQ(lookup_->getArg(0), function), CopyOf(*function), found);
    }
    b.CreateRet(found);
    return lookup_;
  }

  llvm::Module& module_;
  std::vector<llvm::Function*> address_taken_;
  llvm::MapVector<llvm::Function*, llvm::Function*> copies_;
  llvm::Function* lookup_ = nullptr;
};

void HoldSlot(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  llvm::IRBuilder<> b(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  b.CreateCall(module.getFunction(kEnter), kernel.getArg(kernel.arg_size() - 1));
  for (llvm::BasicBlock& block : kernel) {
    if (!llvm::isa<llvm::ReturnInst>(block.getTerminator())) continue;
    b.SetInsertPoint(block.getTerminator());
    b.CreateCall(module.getFunction(kLeave));
  }
}

}  // namespace

void DeclareOverflowRuntime(llvm::Module& module) {
  llvm::IRBuilder<> b(module.getContext());
  module.getOrInsertFunction(kEnter, b.getVoidTy(), b.getPtrTy(CONSTANT_ADDRESS));
  module.getOrInsertFunction(kLeave, b.getVoidTy());
  module.getOrInsertFunction(kStart, b.getInt64Ty());
  module.getOrInsertFunction(kOverflowSharedBytes, b.getInt32Ty());
}

llvm::Error AddOverflowForms(llvm::Module& module, std::span<const std::string> kernels,
                             uint32_t lds_bytes) {
  Copier copier(module);
  std::vector<llvm::Function*> forms;
  for (const std::string& name : kernels) {
    forms.push_back(copier.CopyKernel(*module.getFunction(name)));
  }
  for (llvm::Function* copy : copier.Finish()) {
    if (llvm::Error error = RedirectAccesses(*copy, lds_bytes)) return error;
  }
  for (llvm::Function* form : forms) HoldSlot(*form);
  return llvm::Error::success();
}

}  // namespace ptxd::passes
