#include "translator/lower/object_module.h"

#include <llvm/IR/Constants.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <vector>

#include "translator/lower/unit_context.h"

namespace ptxd::lower {

std::unique_ptr<llvm::Module> NewModule(llvm::LLVMContext& context) {
  auto module = std::make_unique<llvm::Module>("ptxd", context);
  module->setTargetTriple(llvm::Triple("amdgcn-amd-amdhsa"));
  module->setDataLayout(module->getTargetTriple().computeDataLayout());
  module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  module->setPICLevel(llvm::PICLevel::BigPIC);
  return module;
}

void EmbedInfo(llvm::Module& module, const ObjectInfo& info) {
  // The terminator is padding to a reader, and keeps the section when there are no records.
  llvm::Constant* bytes =
      llvm::ConstantDataArray::getString(module.getContext(), EncodeObjectInfo(info));
  auto* global = new llvm::GlobalVariable(
      module, bytes->getType(), true, llvm::GlobalValue::PrivateLinkage, bytes, "ptxd.info",
      nullptr, llvm::GlobalValue::NotThreadLocal, kConstantSpace);
  global->setSection(kInfoSection);
  global->setAlignment(llvm::Align(1));
  llvm::appendToUsed(module, {global});
}

llvm::Value* LoadersVariable(llvm::Module& module, std::string_view name) {
  llvm::GlobalVariable* variable = module.getNamedGlobal(name);
  if (variable == nullptr) {
    llvm::Type* type = llvm::Type::getInt64Ty(module.getContext());
    variable = new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::WeakAnyLinkage,
                                        llvm::ConstantInt::get(type, 0), name, nullptr,
                                        llvm::GlobalValue::NotThreadLocal, kGlobalSpace, true);
    variable->setVisibility(llvm::GlobalValue::ProtectedVisibility);
    llvm::appendToCompilerUsed(module, {variable});
  }
  return variable;
}

std::unique_ptr<llvm::Module> ImportTablesModule(llvm::LLVMContext& context,
                                                 std::span<const ImportTable> tables) {
  auto module = NewModule(context);
  auto* pointer = llvm::PointerType::get(context, kGlobalSpace);
  const auto add_global = [&](llvm::StringRef name, llvm::Type* type, llvm::Constant* value) {
    auto* global = new llvm::GlobalVariable(
        *module, type, false, llvm::GlobalValue::ExternalLinkage, value, name, nullptr,
        llvm::GlobalValue::NotThreadLocal, kGlobalSpace, value != nullptr);
    global->setVisibility(llvm::GlobalValue::ProtectedVisibility);
    return global;
  };
  std::vector<llvm::GlobalValue*> kept;
  for (const ImportTable& table : tables) {
    std::vector<llvm::Constant*> entries;
    for (const std::string& name : table.variables) {
      llvm::Constant* entry = llvm::ConstantPointerNull::get(pointer);
      if (table.filled) {
        entry = module->getNamedGlobal(name);
        if (entry == nullptr) entry = add_global(name, llvm::Type::getInt8Ty(context), nullptr);
      }
      entries.push_back(entry);
    }
    auto* type = llvm::ArrayType::get(pointer, entries.size());
    kept.push_back(add_global(table.symbol, type, llvm::ConstantArray::get(type, entries)));
  }
  llvm::appendToCompilerUsed(*module, kept);
  EmbedInfo(*module, {.imports = {tables.begin(), tables.end()}});
  return module;
}

}  // namespace ptxd::lower
