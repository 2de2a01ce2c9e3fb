#include "translator/backend/forms.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <memory>
#include <utility>

#include "proto/object_info.h"
#include "translator/backend/machine.h"
#include "translator/lower/object_module.h"
#include "translator/passes/device_atomics.h"

namespace ptxd::backend {
namespace {

using Elf = llvm::object::ELF64LEFile;

// Up to here every target gives a wave all the registers that it can name.
constexpr unsigned kSmallWorkgroup = 256;
constexpr llvm::StringLiteral kWorkgroupSize = "amdgpu-flat-work-group-size";

// Null unless a second copy of the module could be linked with it and mean the same.
llvm::Function* LoneKernel(llvm::Module& module) {
  const bool has_state = llvm::any_of(module.globals(), [](const llvm::GlobalVariable& variable) {
    return !variable.isDeclaration() && !variable.isWeakForLinker() &&
           !variable.hasAppendingLinkage() &&
           variable.getAddressSpace() != llvm::AMDGPUAS::LOCAL_ADDRESS &&
           !(variable.isConstant() && variable.hasLocalLinkage());
  });
  llvm::Function* kernel = nullptr;
  for (llvm::Function& function : module) {
    if (function.hasAddressTaken() || (function.hasKernelCallingConv() && kernel != nullptr))
      return nullptr;
    if (function.hasKernelCallingConv()) kernel = &function;
  }
  return has_state ? nullptr : kernel;
}

bool ServesLargeBlocks(const llvm::Function& kernel) {
  const auto [least, most] = kernel.getFnAttribute(kWorkgroupSize).getValueAsString().split(',');
  return least != most && std::stoul(most.str()) > kSmallWorkgroup;
}

// By the object's one kernel, as its metadata says.
uint64_t SpilledRegisters(std::string_view object) {
  const Elf file = llvm::cantFail(Elf::create(object));
  uint64_t spilled = 0;
  for (const Elf::Elf_Shdr& section : llvm::cantFail(file.sections())) {
    if (section.sh_type != llvm::ELF::SHT_NOTE) continue;
    llvm::Error error = llvm::Error::success();
    for (const Elf::Elf_Note& note : file.notes(section, error)) {
      llvm::msgpack::Document document;
      if (note.getType() != llvm::ELF::NT_AMDGPU_METADATA ||
          !document.readFromBlob(note.getDescAsStringRef(4), false))
        continue;
      spilled = document.getRoot()
                    .getMap()["amdhsa.kernels"]
                    .getArray()[0]
                    .getMap()[".vgpr_spill_count"]
                    .getUInt();
    }
    llvm::cantFail(std::move(error));
  }
  return spilled;
}

// The form's object says only that it is there.
llvm::Expected<std::string> GenerateForm(llvm::Module& module, FormInfo form,
                                         const Target& target) {
  const auto is_info = [](const llvm::Constant* used) {
    return llvm::cast<llvm::GlobalValue>(used)->getSection() == llvm::StringRef(kInfoSection);
  };
  llvm::removeFromUsedLists(module, is_info);
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!is_info(&variable)) continue;
    variable.removeDeadConstantUsers();
    variable.eraseFromParent();
  }
  lower::EmbedInfo(module, {.forms = {std::move(form)}});
  return GenerateObject(module, target);
}

llvm::Expected<std::string> GenerateSmallForm(llvm::Module& module, const std::string& name,
                                              WarpLayout layout, const Target& target) {
  module.getFunction(name)->setName(llvm::Twine(name) + kSmallSuffix);
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr(kWorkgroupSize, "1," + std::to_string(kSmallWorkgroup));
    function.removeFnAttr("amdgpu-waves-per-eu");
  }
  const uint32_t threads = kSmallWorkgroup / (layout == WarpLayout::kSparse ? 2 : 1);
  return GenerateForm(module, {.kernel = name, .small_block_threads = threads}, target);
}

}  // namespace

llvm::Expected<std::string> GenerateForms(Prepared& prepared, const Target& target) {
  llvm::Module& module = *prepared.module;
  llvm::Function* kernel = LoneKernel(module);
  if (kernel == nullptr) return GenerateObject(module, target);
  const std::string name = kernel->getName().str();
  // Generating code uses a module up.
  std::unique_ptr<llvm::Module> small;
  std::unique_ptr<llvm::Module> device;
  if (ServesLargeBlocks(*kernel)) small = llvm::CloneModule(module);
  if (passes::GainsFromDeviceAtomics(*kernel, MachineFor(target)))
    device = llvm::CloneModule(module);

  auto objects = GenerateObject(module, target);
  if (!objects) return objects;
  if (const uint64_t spilled = small != nullptr ? SpilledRegisters(*objects) : 0) {
    auto form = GenerateSmallForm(*small, name, prepared.layout, target);
    if (!form) return form;
    if (SpilledRegisters(*form) < spilled) *objects += *form;
  }
  if (device != nullptr) {
    const auto pointers =
        passes::UseDeviceAtomics(*device->getFunction(name), MachineFor(target), target.wave_size);
    auto form = GenerateForm(*device, {.kernel = name, .atomic_pointers = pointers}, target);
    if (!form) return form;
    *objects += *form;
  }
  return objects;
}

// LLVM ends an object with its table of sections.
llvm::Expected<std::vector<std::string_view>> SplitForms(std::string_view objects) {
  std::vector<std::string_view> all;
  while (!objects.empty()) {
    auto file = Elf::create(objects);
    if (!file) return file.takeError();
    const Elf::Elf_Ehdr& header = file->getHeader();
    const uint64_t size = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
    if (size == 0 || size > objects.size())
      return llvm::createStringError("a unit's object is cut short");
    all.push_back(objects.substr(0, size));
    objects.remove_prefix(size);
  }
  return all;
}

}  // namespace ptxd::backend
