// The LLVM modules that become objects for AMD GPUs.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <span>

#include "proto/object_info.h"

namespace ptxd::lower {

// Empty, for code object v5.
std::unique_ptr<llvm::Module> NewModule(llvm::LLVMContext& context);

// Adds the section in which an object describes itself.
void EmbedInfo(llvm::Module& module, const ObjectInfo& info);

// Defines the import tables that units leave undefined. The linker fills those marked `filled`.
std::unique_ptr<llvm::Module> ImportTablesModule(llvm::LLVMContext& context,
                                                 std::span<const ImportTable> tables);

// An address that the loader may set, or else zero. A code object's units share it.
llvm::Value* LoadersVariable(llvm::Module& module, std::string_view name);

}  // namespace ptxd::lower
