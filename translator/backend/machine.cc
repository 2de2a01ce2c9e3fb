#include "translator/backend/machine.h"

#include <llvm-c/Target.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>

#include <array>
#include <map>
#include <memory>

#include "translator/backend/mends/mends.h"

namespace ptxd::backend {
namespace {

const llvm::Triple kTriple("amdgcn-amd-amdhsa");

const llvm::Target& StartLlvm() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  // See InferKernelInputs.
  const std::array options = {"ptxd", "-amdgpu-attributor-enable=0"};
  llvm::cl::ParseCommandLineOptions(options.size(), options.data());
  std::string unused;
  return *llvm::TargetRegistry::lookupTarget(kTriple, unused);
}

class Errors : public llvm::DiagnosticHandler {
 public:
  explicit Errors(std::string& text) : stream_(text) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo& diagnostic) override {
    if (diagnostic.getSeverity() != llvm::DS_Error) return true;
    llvm::DiagnosticPrinterRawOStream printer(stream_);
    diagnostic.print(printer);
    stream_ << '\n';
    return true;
  }

 private:
  llvm::raw_string_ostream stream_;
};

llvm::Expected<std::string> Generate(llvm::Module& module, const Target& target,
                                     llvm::CodeGenFileType type) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) NarrowSubtarget(function, MachineFor(target));
  }
  std::string errors;
  llvm::SmallString<0> output;
  {
    llvm::raw_svector_ostream stream(output);
    MendedPassManager passes(target);
    passes.add(new llvm::TargetLibraryInfoWrapperPass(kTriple));
    MachineFor(target).addPassesToEmitFile(passes, stream, nullptr, type);
    if (!passes.IsComplete()) return llvm::createStringError("LLVM lacks a pass that a mend needs");
    module.getContext().setDiagnosticHandler(std::make_unique<Errors>(errors));
    passes.run(module);
  }
  module.getContext().setDiagnosticHandler(std::make_unique<llvm::DiagnosticHandler>());
  if (!errors.empty()) return llvm::createStringError(errors);
  return std::string(output);
}

}  // namespace

llvm::TargetMachine& MachineFor(const Target& target) {
  static const llvm::Target& amdgpu = StartLlvm();
  static auto& machines = *new std::map<std::string_view, llvm::TargetMachine*>;
  llvm::TargetMachine*& machine = machines[target.name];
  if (machine != nullptr) return *machine;
  llvm::TargetOptions options;
  options.MCOptions.AsmVerbose = true;
  machine = amdgpu.createTargetMachine(kTriple, target.name, "", options, llvm::Reloc::PIC_,
                                       std::nullopt, llvm::CodeGenOptLevel::Default);
  return *machine;
}

llvm::Expected<std::string> GenerateObject(llvm::Module& module, const Target& target) {
  return Generate(module, target, llvm::CodeGenFileType::ObjectFile);
}

llvm::Expected<std::string> GenerateAssembly(llvm::Module& module, const Target& target) {
  return Generate(module, target, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace ptxd::backend
