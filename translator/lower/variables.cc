#include "translator/lower/variables.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <algorithm>
#include <span>
#include <vector>

#include "translator/lower/emitter.h"

namespace ptxd::lower {
namespace {

using Address = ptx::Variable::Address;
using Globals = llvm::DenseMap<const ptx::Variable*, llvm::GlobalVariable*>;

// Compilers write a pointer in a packed struct as its eight bytes, each through a mask.
bool IsWholeAddress(std::span<const Address> bytes) {
  if (bytes.size() < 8) return false;
  for (unsigned i = 0; i < 8; ++i) {
    if (bytes[i].byte != i || bytes[i].offset != bytes[0].offset + i ||
        bytes[i].variable != bytes[0].variable || bytes[i].function != bytes[0].function ||
        bytes[i].addend != bytes[0].addend) {
      return false;
    }
  }
  return true;
}

// The loader moves a managed variable, and knows an address of it in an initial value by its range.
// So the variable is padded to take in each such address, that of its end for one.
llvm::DenseMap<const ptx::Variable*, uint64_t> PaddedSizes(UnitContext& unit) {
  constexpr int64_t kMaxPadding = 1 << 20;
  llvm::DenseMap<const ptx::Variable*, uint64_t> sizes;
  for (const ptx::Variable* variable : unit.unit.definitions) sizes[variable] = variable->size;
  for (const ptx::Variable* holder : unit.unit.definitions) {
    for (const Address& address : holder->initial_addresses) {
      const ptx::Variable* target = address.variable;
      if (target == nullptr || !target->is_managed) continue;
      if (address.addend >= 0 &&
          address.addend < static_cast<int64_t>(target->size) + kMaxPadding) {
        sizes[target] = std::max<uint64_t>(sizes[target], address.addend + 1);
        continue;
      }
      unit.diagnostics.push_back({.location = holder->location,
                                  .message = "the initialiser holds an address before a managed "
                                             "variable, or over 1 MiB past it",
                                  .cause = "initialiser"});
      break;
    }
  }
  return sizes;
}

// Runs of bytes and of zeros, between 64-bit addresses.
llvm::Constant* Initializer(UnitContext& unit, const ptx::Variable& variable, uint64_t size,
                            const Globals& globals) {
  llvm::LLVMContext& context = unit.module.getContext();
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  std::vector<llvm::Constant*> parts;
  uint64_t done = 0;
  const auto fill_to = [&](uint64_t end) {
    const llvm::StringRef bytes = llvm::StringRef(variable.initial_bytes).slice(done, end);
    parts.push_back(llvm::ConstantDataArray::getString(context, bytes, false));
    parts.push_back(llvm::ConstantAggregateZero::get(
        llvm::ArrayType::get(llvm::Type::getInt8Ty(context), end - done - bytes.size())));
  };
  for (std::span<const Address> rest = variable.initial_addresses; !rest.empty();) {
    const Address& address = rest.front();
    llvm::Constant* target = globals.lookup(address.variable);
    if (address.function != nullptr) target = unit.functions.lookup(address.function);
    if (target == nullptr || (address.byte && !IsWholeAddress(rest))) {
      unit.diagnostics.push_back(
          {.location = variable.location,
           .message = target == nullptr ? "the initialiser holds an address that has no definition"
                                        : "the initialiser holds only part of an address",
           .cause = "initialiser"});
      break;
    }
    fill_to(address.offset);
    parts.push_back(llvm::ConstantExpr::getAdd(llvm::ConstantExpr::getPtrToInt(target, word),
                                               llvm::ConstantInt::get(word, address.addend)));
    done = address.offset + 8;
    rest = rest.subspan(address.byte ? 8 : 1);
  }
  fill_to(size);
  return llvm::ConstantStruct::getAnon(context, parts, true);
}

}  // namespace

void DeclareImports(UnitContext& unit) {
  const auto& imports = unit.unit.imports;
  if (imports.empty()) return;
  for (unsigned i = 0; i < imports.size(); ++i) unit.import_slots[imports[i]] = i;
  unit.import_table = new llvm::GlobalVariable(
      unit.module,
      llvm::ArrayType::get(llvm::Type::getInt64Ty(unit.module.getContext()), imports.size()), true,
      llvm::GlobalValue::ExternalLinkage, nullptr,
      llvm::Twine(kImportTablePrefix) +
          llvm::toHex(llvm::ArrayRef(unit.unit.digest).take_front(16), true),
      nullptr, llvm::GlobalValue::NotThreadLocal, kConstantSpace);
  unit.import_table->setVisibility(llvm::GlobalValue::ProtectedVisibility);
  unit.import_table->setAlignment(llvm::Align(8));
}

void DefineVariables(UnitContext& unit) {
  // Initialisers may refer to each other, so every variable exists before any gets its value.
  Globals globals;
  std::vector<llvm::GlobalValue*> kept;
  for (const ptx::Variable* variable : unit.unit.definitions) {
    // Constant variables too, since the host may write them.
    auto* global =
        new llvm::GlobalVariable(unit.module, llvm::Type::getInt8Ty(unit.module.getContext()),
                                 false, llvm::GlobalValue::ExternalLinkage, nullptr, "", nullptr,
                                 llvm::GlobalValue::NotThreadLocal, kGlobalSpace);
    globals[variable] = global;
  }
  const auto sizes = PaddedSizes(unit);
  // Constants come first, so that no large array lies between them. Short pointers rely on it.
  std::vector<const ptx::Variable*> ordered = unit.unit.definitions;
  std::ranges::stable_partition(
      ordered, [](const ptx::Variable* variable) { return variable->space == ptx::Space::kConst; });
  for (const ptx::Variable* variable : ordered) {
    // A global's type is that of its initialiser, so the placeholder has to be replaced.
    llvm::Constant* value = Initializer(unit, *variable, sizes.at(variable), globals);
    auto* global = new llvm::GlobalVariable(
        unit.module, value->getType(), false, llvm::GlobalValue::ExternalLinkage, value,
        variable->name, nullptr, llvm::GlobalValue::NotThreadLocal, kGlobalSpace, true);
    global->setVisibility(llvm::GlobalValue::ProtectedVisibility);
    global->setAlignment(AlignmentOf(*variable));
    llvm::GlobalVariable*& placeholder = globals[variable];
    placeholder->replaceAllUsesWith(global);
    placeholder->eraseFromParent();
    placeholder = global;
    kept.push_back(global);
  }
  llvm::appendToCompilerUsed(unit.module, kept);
}

}  // namespace ptxd::lower
