#include "translator/lower/function.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "translator/lower/address.h"
#include "translator/lower/control/convention.h"
#include "translator/lower/emitter.h"
#include "translator/lower/float/finish.h"
#include "translator/lower/lower.h"
#include "translator/lower/matrix/finish.h"
#include "translator/lower/warp/barrier.h"
#include "translator/lower/warp/geometry.h"
#include "translator/lower/warp/site.h"

namespace ptxd::lower {
namespace {

uint64_t Volume(const std::array<uint32_t, 3>& block) {
  return std::min<uint64_t>(uint64_t{block[0]} * block[1], 1 << 20) * block[2];
}

void SetLaunchBounds(UnitContext& unit, const ptx::Function& kernel, llvm::Function& code,
                     KernelInfo& info) {
  const unsigned factor = unit.layout == WarpLayout::kSparse ? 2 : 1;
  const uint64_t required = Volume(kernel.required_block);
  info.required_block = kernel.required_block;
  info.max_threads = std::min(MostThreads(kernel), 1024 / factor);
  if (factor == 2 && required > kMostSparseThreads) {
    unit.diagnostics.push_back(
        {.location = kernel.location,
         .message = "wave mode 'sparse' allows 512 threads in a block, and the kernel requires " +
                    std::to_string(required),
         .hint = "Use wave mode 'auto' or 'paired'.",
         .cause = "wave mode"});
  }
  const std::string most = std::to_string(info.max_threads * factor);
  const bool exact = required == info.max_threads;
  code.addFnAttr("amdgpu-flat-work-group-size", (exact ? most : "1") + "," + most);
  if (!exact) return;
  const auto extent = [&](uint32_t value) {
    return llvm::ConstantAsMetadata::get(
        llvm::ConstantInt::get(llvm::Type::getInt32Ty(code.getContext()), value));
  };
  const auto [x, y, z] = kernel.required_block;
  code.setMetadata(
      "reqd_work_group_size",
      llvm::MDNode::get(code.getContext(), {extent(x * factor), extent(y), extent(z)}));
}

void LowerBody(Emitter& e) {
  const ptx::Function& function = e.function();
  std::vector<uint32_t> labels(function.labels.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::sort(labels, {}, [&](uint32_t label) { return function.labels[label]; });

  auto label = labels.begin();
  for (size_t i = 0;; ++i) {
    for (; label != labels.end() && function.labels[*label] == i; ++label) {
      llvm::BasicBlock* block = e.BlockOf(*label);
      if (block == e.GetInsertBlock()) continue;
      block->moveAfter(e.GetInsertBlock());
      e.CreateBr(block);
      e.SetInsertPoint(block);
    }
    if (i == function.body.size()) break;

    const ptx::Instruction& in = function.body[i];
    e.BeginInstruction(in);
    if (in.guard) {
      llvm::Value* guard = e.ReadRegister(*in.guard);
      e.If(in.guard_negated ? e.CreateNot(guard) : guard, [&] { LowerWithMarkers(e, in); });
    } else {
      LowerWithMarkers(e, in);
    }
    e.EndInstruction();
  }
}

void DefineKernel(Emitter& e, llvm::Function& code) {
  for (size_t i = 0; i < code.arg_size(); ++i) {
    e.Bind(*e.function().parameters[i].variable, code.getArg(i));
  }
  llvm::BasicBlock* end = e.NewBlock();
  if (e.unit().layout == WarpLayout::kSparse) {
    llvm::BasicBlock* body = e.NewBlock();
    e.CreateCondBr(HoldsThread(e), body, end);
    e.SetInsertPoint(body);
  }
  EmitBarrierSetUp(e);
  LowerBody(e);
  e.CreateBr(e.return_block());

  e.SetInsertPoint(e.return_block());
  e.CreateBr(e.exit_block());
  e.exit_block()->moveAfter(&code.back());
  e.SetInsertPoint(e.exit_block());
  EmitBarrierExit(e);
  e.CreateBr(end);
  end->moveAfter(e.GetInsertBlock());
  e.SetInsertPoint(end);
  e.CreateRetVoid();
}

void DefineDeviceFunction(Emitter& e, llvm::Function& code) {
  Values arguments;
  for (llvm::Argument& argument : code.args()) arguments.push_back(&argument);
  WriteWords(e, e.function().parameters, arguments);
  LowerBody(e);
  e.CreateBr(e.return_block());

  for (llvm::BasicBlock* block : {e.return_block(), e.exit_block()}) {
    e.SetInsertPoint(block);
    Values words = ReadWords(e, e.function().results);
    if (e.unit().functions_exit) words.push_back(e.getInt32(block == e.exit_block() ? 1 : 0));
    if (words.empty()) {
      e.CreateRetVoid();
    } else {
      e.CreateAggregateRet(words.data(), words.size());
    }
  }
}

}  // namespace

uint32_t MostThreads(const ptx::Function& kernel) {
  uint64_t most = 1024;
  for (const uint64_t bound : {Volume(kernel.max_block), Volume(kernel.required_block)}) {
    if (bound != 0) most = std::min(most, bound);
  }
  return most;
}

KernelInfo DeclareKernel(UnitContext& unit, const ptx::Function& kernel) {
  llvm::LLVMContext& context = unit.module.getContext();
  const std::vector<llvm::Type*> pointers(kernel.parameters.size(),
                                          llvm::PointerType::get(context, kConstantSpace));
  auto* code = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), pointers, false),
      llvm::GlobalValue::ExternalLinkage, kernel.name, unit.module);
  code->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
  code->setVisibility(llvm::GlobalValue::ProtectedVisibility);
  code->setConvergent();
  code->addFnAttr("uniform-work-group-size", "true");
  unit.functions[&kernel] = code;

  KernelInfo info{.name = kernel.name, .layout = unit.layout};
  uint64_t offset = 0;
  for (unsigned i = 0; i < kernel.parameters.size(); ++i) {
    const ptx::Variable& parameter = *kernel.parameters[i].variable;
    const llvm::Align alignment(parameter.alignment);
    llvm::Type* bytes = llvm::ArrayType::get(llvm::Type::getInt8Ty(context), parameter.size);
    code->addParamAttr(i, llvm::Attribute::getWithByRefType(context, bytes));
    code->addParamAttr(i, llvm::Attribute::getWithAlignment(context, alignment));
    offset = llvm::alignTo(offset, alignment);
    info.parameters.push_back(
        {.offset = static_cast<uint32_t>(offset), .size = static_cast<uint32_t>(parameter.size)});
    offset += parameter.size;
  }
  SetLaunchBounds(unit, kernel, *code, info);
  return info;
}

void DeclareFunction(UnitContext& unit, const ptx::Function& function) {
  // Its own name is not in the unit's digest, so it must not reach the object.
  auto* code =
      llvm::Function::Create(DeviceFunctionType(unit, function.parameters, function.results),
                             llvm::GlobalValue::InternalLinkage,
                             "ptxd.function." + llvm::Twine(unit.functions.size()), unit.module);
  code->setConvergent();
  unit.functions[&function] = code;
}

void DefineFunction(UnitContext& unit, const ptx::Function& function) {
  llvm::Function& code = *unit.functions.at(&function);
  if (!function.diagnostics.empty()) {
    // Only a variable's initialiser refers to it. Kernels that could call it have failed.
    llvm::IRBuilder<> b(llvm::BasicBlock::Create(code.getContext(), "", &code));
    b.CreateIntrinsic(llvm::Intrinsic::trap, {});
    b.CreateUnreachable();
    return;
  }
  Emitter e(unit, function);
  BindThreadVariables(e, code);
  if (function.is_kernel) {
    DefineKernel(e, code);
  } else {
    DefineDeviceFunction(e, code);
  }
  e.Finish();
  FinishFloatCode(code, unit.flushes_f32);
  FinishMatrixCode(e, code);
  SharePointers(code);
}

}  // namespace ptxd::lower
