#include "translator/backend/backend.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/raw_ostream.h>

#include <array>
#include <memory>
#include <utility>

#include "translator/backend/comgr.h"
#include "translator/backend/forms.h"
#include "translator/backend/machine.h"
#include "translator/backend/pipeline.h"
#include "translator/lower/object_module.h"
#include "translator/lower/variables.h"

namespace ptxd::backend {
namespace {

using Emit = llvm::function_ref<llvm::Expected<std::string>(llvm::Module&, const Target&)>;

InternalError Internal(llvm::Error error) { return {llvm::toString(std::move(error))}; }

// Some limits show only once memory is laid out. They are the input's fault, and all else is ours.
Output Explain(std::string log, std::span<const ptx::Unit* const> units, const Target& target) {
  struct Limit {
    std::string_view in_log;
    std::string_view cause;
  };
  for (const Limit limit :
       {Limit{"local memory (", "shared memory"}, Limit{"stack frame size (", "local memory"}}) {
    const size_t start = log.find(limit.in_log);
    if (start == std::string::npos) continue;
    const size_t figures = start + limit.in_log.size() - 1;
    const size_t end = log.find(')', log.find(')', figures) + 1);
    ptx::Diagnostic diagnostic{.message = "the kernel's " + std::string(limit.cause) + " " +
                                          log.substr(figures, end + 1 - figures) + " on " +
                                          std::string(target.name),
                               .hint = "The figures are bytes, with alignment and ptxd's own use.",
                               .cause = std::string(limit.cause)};
    if (units.size() == 1 && !units[0]->kernels.empty()) {
      diagnostic.location = units[0]->kernels[0]->location;
    }
    return Refusal{std::move(diagnostic)};
  }
  return InternalError{std::move(log)};
}

Output Dump(std::span<const ptx::Unit* const> units, const Options& options, Emit emit) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> all;
  for (const ptx::Unit* unit : units) {
    auto prepared = Prepare(context, *unit, options.target, options.layout);
    if (!prepared) return Internal(prepared.takeError());
    if (prepared->module == nullptr) return std::move(prepared->diagnostics);
    if (all == nullptr) {
      all = std::move(prepared->module);
    } else if (llvm::Linker::linkModules(*all, std::move(prepared->module))) {
      return InternalError{"the units do not link"};
    }
  }
  if (all == nullptr) all = lower::NewModule(context);
  auto output = emit(*all, options.target);
  if (!output) return Explain(llvm::toString(output.takeError()), units, options.target);
  return std::move(*output);
}

// Empty if the optimiser found that the code needs no variable.
llvm::Expected<std::string> ImportTableOf(std::string_view object) {
  auto file = llvm::object::ObjectFile::createObjectFile({object, "unit"});
  if (!file) return file.takeError();
  for (const llvm::object::SymbolRef& symbol : (*file)->symbols()) {
    auto name = symbol.getName();
    if (!name) return name.takeError();
    if (name->starts_with(lower::kImportTablePrefix)) return name->str();
  }
  return "";
}

}  // namespace

Output Compile(const ptx::Unit& unit, const Options& options) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  auto prepared = Prepare(context, unit, options.target, options.layout);
  if (!prepared) return Internal(prepared.takeError());
  if (prepared->module == nullptr) return std::move(prepared->diagnostics);
  auto objects = GenerateForms(*prepared, options.target);
  if (!objects)
    return Explain(llvm::toString(objects.takeError()), std::array{&unit}, options.target);
  return std::move(*objects);
}

Output DumpLlvm(std::span<const ptx::Unit* const> units, const Options& options) {
  const auto print = [](const llvm::Module& module, const Target&) {
    std::string text;
    llvm::raw_string_ostream(text) << module;
    return llvm::Expected<std::string>(std::move(text));
  };
  return Dump(units, options, print);
}

Output DumpAssembly(std::span<const ptx::Unit* const> units, const Options& options) {
  return Dump(units, options, GenerateAssembly);
}

Output Link(std::span<const LinkInput> inputs, bool has_variables, const Target& target) {
  std::vector<std::string_view> objects;
  std::vector<ImportTable> tables;
  for (const LinkInput& input : inputs) {
    auto forms = SplitForms(input.object);
    if (!forms) return Internal(forms.takeError());
    llvm::append_range(objects, *forms);
    auto symbol = ImportTableOf(input.object);
    if (!symbol) return Internal(symbol.takeError());
    if (symbol->empty()) continue;
    tables.push_back({.symbol = *symbol, .variables = input.imports, .filled = has_variables});
  }
  std::string tables_object;
  if (!tables.empty() || objects.empty()) {
    llvm::LLVMContext context;
    auto object = GenerateObject(*lower::ImportTablesModule(context, tables), target);
    if (!object) return Internal(object.takeError());
    tables_object = std::move(*object);
    objects.push_back(tables_object);
  }
  auto linked = LinkObjects(objects);
  if (!linked) return Internal(linked.takeError());
  return std::move(*linked);
}

}  // namespace ptxd::backend
