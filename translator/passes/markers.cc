#include "translator/passes/markers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Support/ModRef.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <array>

namespace ptxd::passes {
namespace {

constexpr llvm::StringLiteral kPrefix = "ptxd.mark.";
constexpr std::array<llvm::StringLiteral, 5> kNames = {"warp.", "block.", "poll.", "pause.",
                                                       "same."};

llvm::Function* Declare(llvm::Module& module, llvm::StringRef name, llvm::FunctionType* type,
                        llvm::MemoryEffects effects) {
  if (llvm::Function* known = module.getFunction(name)) return known;
  auto* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, name, module);
  function->setMemoryEffects(effects);
  function->setDoesNotThrow();
  function->setWillReturn();
  function->addFnAttr(llvm::Attribute::NoCallback);
  return function;
}

}  // namespace

std::string NameOf(Marker marker, const llvm::Twine& kind) {
  return (kPrefix + kNames[static_cast<size_t>(marker) - 1] + kind).str();
}

Marker MarkerOf(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  const auto* function =
      call != nullptr ? call->getCalledFunction() : llvm::dyn_cast<llvm::Function>(&value);
  if (function == nullptr || function->isIntrinsic()) return Marker::kNone;
  llvm::StringRef name = function->getName();
  if (!name.consume_front(kPrefix)) return Marker::kNone;
  const auto* found =
      llvm::find_if(kNames, [&](llvm::StringRef start) { return name.starts_with(start); });
  return static_cast<Marker>(found - kNames.begin() + 1);
}

bool IsAligned(const llvm::CallInst& site) {
  const auto* flag = llvm::dyn_cast<llvm::ConstantInt>(site.getArgOperand(1));
  return flag != nullptr && flag->isOne();
}

llvm::Function* DeclareSite(llvm::Module& module, llvm::StringRef name) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Function* site = Declare(
      module, name, llvm::FunctionType::get(b.getVoidTy(), {b.getInt32Ty(), b.getInt1Ty()}, false),
      llvm::MemoryEffects::inaccessibleMemOnly());
  site->setConvergent();
  return site;
}

llvm::Value* Mark(llvm::IRBuilderBase& b, Marker marker, llvm::Value* value) {
  llvm::Type* type = value->getType();
  std::string name = NameOf(marker, "");
  llvm::raw_string_ostream(name) << *type;
  return b.CreateCall(
      Declare(*b.GetInsertBlock()->getModule(), name, llvm::FunctionType::get(type, {type}, false),
              llvm::MemoryEffects::none()),
      value);
}

void MarkPause(llvm::IRBuilderBase& b) {
  b.CreateCall(Declare(*b.GetInsertBlock()->getModule(), NameOf(Marker::kPause, ""),
                       llvm::FunctionType::get(b.getVoidTy(), false),
                       llvm::MemoryEffects::inaccessibleMemOnly()));
}

void ShieldSites(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!IsSite(function) || function.isDeclaration()) continue;
    function.setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    function.addFnAttr(llvm::Attribute::NoInline);
  }
}

void RemoveMarkers(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (MarkerOf(function) == Marker::kNone) continue;
    while (!function.use_empty()) {
      auto* call = llvm::cast<llvm::CallInst>(function.user_back());
      if (!function.isDeclaration()) {
        llvm::InlineFunctionInfo info;
        if (!llvm::InlineFunction(*call, info).isSuccess())
          llvm::report_fatal_error("a site cannot be inlined");
        continue;
      }
      if (!call->use_empty()) call->replaceAllUsesWith(call->getArgOperand(0));
      call->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

}  // namespace ptxd::passes
