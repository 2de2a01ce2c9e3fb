#include "translator/backend/runtime.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/Linker/Linker.h>
#include <llvm/TargetParser/TargetParser.h>

#include <utility>

#include "translator/passes/markers.h"

extern "C" const char ptxd_runtime_begin[];
extern "C" const char ptxd_runtime_end[];

namespace ptxd::backend {
namespace {

bool IsMissing(const llvm::Function& function) {
  return function.isDeclaration() && !function.isIntrinsic() &&
         passes::MarkerOf(function) == passes::Marker::kNone;
}

// The constants that the device libraries are configured by.
void DefineControls(llvm::Module& module, const Target& target) {
  const llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(target.name);
  const std::pair<const char*, unsigned> controls[] = {
      {"__oclc_ABI_version", 500},
      {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
      {"__oclc_correctly_rounded_sqrt32", 1},
      {"__oclc_finite_only_opt", 0},
      {"__oclc_unsafe_math_opt", 0},
      {"__oclc_wavefrontsize64", target.wave_size == 64 ? 1 : 0},
      {"__oclc_wavefrontsize_log2", llvm::Log2_32(target.wave_size)},
  };
  for (const auto& [name, value] : controls) {
    if (llvm::GlobalVariable* control = module.getNamedGlobal(name)) {
      control->setInitializer(llvm::ConstantInt::get(control->getValueType(), value));
      control->setLinkage(llvm::GlobalValue::InternalLinkage);
      control->setConstant(true);
    }
  }
}

void SetAttributes(llvm::Function& function, const Target& target, bool flushes_f32) {
  if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) {
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  function.setDoesNotThrow();
  function.addFnAttr("target-cpu", target.name);
  // A library function may name the features of the branches that this target never takes.
  function.addFnAttr("target-features", "+wavefrontsize" + std::to_string(target.wave_size));
  function.addFnAttr("denormal-fp-math", "ieee,ieee");
  function.addFnAttr("denormal-fp-math-f32",
                     flushes_f32 ? "preserve-sign,preserve-sign" : "ieee,ieee");
}

// LLVM takes a call through a pointer to need all that HIP can give a kernel. HIP then sets up a
// heap, and refuses the launch on a host with no PCIe atomics. But the unit holds every callee.
void RuleOutServices(llvm::Module& module) {
  const bool allocates = module.getFunction("__ptxd_aligned_malloc") != nullptr ||
                         module.getFunction("__ptxd_free") != nullptr;
  const bool calls_host = allocates || module.getFunction("__ptxd_vprintf") != nullptr;
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("amdgpu-no-default-queue");
    function.addFnAttr("amdgpu-no-completion-action");
    if (!allocates) function.addFnAttr("amdgpu-no-heap-ptr");
    if (!calls_host) function.addFnAttr("amdgpu-no-hostcall-ptr");
  }
}

}  // namespace

llvm::Error LinkRuntime(llvm::Module& module, const Target& target, bool flushes_f32) {
  if (llvm::any_of(module, IsMissing)) {
    const llvm::StringRef bitcode(ptxd_runtime_begin, ptxd_runtime_end - ptxd_runtime_begin);
    auto library = llvm::getLazyBitcodeModule({bitcode, "runtime"}, module.getContext());
    if (!library) return library.takeError();
    (*library)->setDataLayout(module.getDataLayout());
    if (llvm::Linker::linkModules(module, std::move(*library), llvm::Linker::LinkOnlyNeeded)) {
      return llvm::createStringError("the runtime does not link");
    }
    DefineControls(module, target);
    // LLVM would call these `__unnamed_1` and so on, which is how nvcc names an assert's strings.
    for (llvm::GlobalValue& value : module.global_values()) {
      if (!value.hasName()) value.setName("ptxd.library");
    }
  }
  for (llvm::Function& function : module) {
    if (IsMissing(function)) {
      return llvm::createStringError("the runtime lacks " + function.getName());
    }
    if (!function.isDeclaration()) SetAttributes(function, target, flushes_f32);
  }
  RuleOutServices(module);
  return llvm::Error::success();
}

}  // namespace ptxd::backend
