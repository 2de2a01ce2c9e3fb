#include "tests/fuzz/invariants.h"

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "translator/ptx/limits.h"
#include "translator/ptx/manifest.h"
#include "translator/ptx/parse.h"
#include "translator/ptx/table.h"
#include "translator/ptx/text.h"

namespace ptxd::fuzz {
namespace {

using Kind = ptx::Operand::Kind;

template <typename T>
bool Has(const std::vector<const T*>& list, const T* thing) {
  return std::ranges::find(list, thing) != list.end();
}

class Inspector {
 public:
  std::string Inspect(std::string_view source) {
    const auto module = ptx::Parse(source);
    Require(module->diagnostics.empty() || (module->kernels.empty() && module->units.empty()),
            "a failed module is empty");
    for (const ptx::Kernel& kernel : module->kernels) {
      Require(kernel.unit.has_value() == kernel.diagnostics.empty(),
              "a kernel has a unit or diagnostics");
      if (kernel.unit)
        Require(Has(module->units.at(*kernel.unit).kernels, kernel.function),
                "a kernel is in its unit");
      Require(kernel.diagnostics.size() <= ptx::kMaxDiagnostics, "diagnostics are limited");
    }
    for (size_t i = 0; i < module->units.size(); ++i)
      InspectUnit(module->units[i], module->resident_unit == i);

    const v1::Manifest manifest = ptx::MakeManifest(*module, source);
    for (const auto& diagnostic : manifest.diagnostics()) InspectDiagnostic(diagnostic);
    std::set<std::string> names;
    for (const auto& kernel : manifest.kernels()) {
      Require(names.insert(kernel.name()).second, "kernels' names are unique");
      for (const auto& diagnostic : kernel.diagnostics()) InspectDiagnostic(diagnostic);
    }
    for (const auto& variable : manifest.variables()) {
      Require(names.insert(variable.name()).second, "variables' names are unique");
    }

    std::string windows = "\xEF\xBB\xBF";
    for (const char c : source) windows += c == '\n' ? "\r\n" : std::string(1, c);
    const auto twin = ptx::Parse(windows);
    Require(twin->diagnostics.empty() == module->diagnostics.empty() &&
                std::ranges::equal(module->units, twin->units, {}, &ptx::Unit::digest,
                                   &ptx::Unit::digest),
            "a byte-order mark and CRLF change nothing");
    return broken_;
  }

 private:
  void Require(bool holds, std::string_view promise) {
    if (!holds && broken_.empty()) broken_ = promise;
  }

  void InspectDiagnostic(const v1::Diagnostic& d) {
    Require(!d.message().empty() && !d.cause().empty(), "a diagnostic has a message and a cause");
    for (const std::string& text : {d.message(), d.cause(), d.excerpt()}) {
      Require(ptx::Printable(text) == text, "a diagnostic is printable");
    }
    Require(d.excerpt_column() <= d.excerpt().size() + 1, "the column is in the excerpt");
  }

  void InspectUnit(const ptx::Unit& unit, bool is_resident) {
    for (const auto* functions : {&unit.kernels, &unit.functions}) {
      for (const ptx::Function* function : *functions) {
        Require(function->is_kernel == (functions == &unit.kernels), "kernels are listed as such");
        Require(function->builtin == ptx::Builtin::kNone, "builtins are not listed");
        if (function->diagnostics.empty()) {
          InspectFunction(unit, *function);
        } else {
          Require(is_resident && !function->is_kernel, "only resident functions may have failed");
        }
      }
    }
    for (const ptx::Variable* variable : unit.definitions) {
      Require(variable->initial_bytes.size() <= variable->size, "initial bytes fit");
      for (const auto& address : variable->initial_addresses) {
        Require(address.offset + (address.byte ? 1 : 8) <= variable->size, "initial addresses fit");
        Require(Has(unit.definitions, address.variable) || Has(unit.functions, address.function),
                "an initial address is of something in the unit");
      }
    }
  }

  void InspectFunction(const ptx::Unit& unit, const ptx::Function& function) {
    InspectOperands(unit, function, function.parameters);
    InspectOperands(unit, function, function.results);
    for (const uint32_t label : function.labels)
      Require(label <= function.body.size(), "labels are in the body");
    for (const ptx::Instruction& in : function.body) {
      if (in.guard)
        Require(function.registers.at(*in.guard) == ptx::Type::kPred, "a guard is a predicate");
      InspectOperands(unit, function, in.operands);
      if (in.opcode() != "call" || in[1].kind != Kind::kFunction ||
          in[1].function->builtin != ptx::Builtin::kNone)
        continue;
      Require(
          std::ranges::equal(in[0].elements(), in[1].function->results, {}, SizeOf, SizeOf) &&
              std::ranges::equal(in[2].elements(), in[1].function->parameters, {}, SizeOf, SizeOf),
          "a call fits its callee");
    }
  }

  static uint64_t SizeOf(const ptx::Operand& operand) {
    return operand.kind == Kind::kVariable ? operand.variable->size : (Bits(operand.type) + 7) / 8;
  }

  void InspectOperands(const ptx::Unit& unit, const ptx::Function& function,
                       std::span<const ptx::Operand> operands) {
    for (const ptx::Operand& operand : operands) {
      switch (operand.kind) {
        case Kind::kNone:
        case Kind::kImmediate:
          break;
        case Kind::kRegister:
          Require(operand.index < function.registers.size(), "registers exist");
          break;
        case Kind::kSpecialRegister:
          Require(operand.index < ptx::SpecialRegisters().size(), "special registers exist");
          break;
        case Kind::kLabel:
          Require(operand.index < function.labels.size(), "labels exist");
          break;
        case Kind::kVariable:
          Require((operand.variable->space == ptx::Space::kGlobal ||
                   operand.variable->space == ptx::Space::kConst) ==
                      Has(unit.imports, operand.variable),
                  "global and constant variables are imported");
          break;
        case Kind::kFunction:
          Require(operand.function->builtin != ptx::Builtin::kNone ||
                      Has(unit.functions, operand.function),
                  "a unit holds the functions that it names");
          break;
        case Kind::kList:
          InspectOperands(unit, function, operand.elements());
          break;
      }
    }
  }

  std::string broken_;
};

}  // namespace

std::string BrokenInvariant(std::string_view source) { return Inspector().Inspect(source); }

}  // namespace ptxd::fuzz
