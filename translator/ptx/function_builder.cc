#include "translator/ptx/function_builder.h"

#include <algorithm>
#include <utility>

#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

uint64_t Append(uint64_t bytes, const Variable& variable) {
  return (bytes + variable.alignment - 1) / variable.alignment * variable.alignment + variable.size;
}

}  // namespace

Variable& NewVariable(Context& context, const Declaration& d) {
  if (context.module.variables.size() >= kMaxVariables) {
    context.lexer.Fail(OverLimit(d.location, kMaxVariables, "variables"));
  }
  return context.module.variables.emplace_back(Variable{
      .name = std::string(d.name),
      .space = *d.space,
      .size = d.size(),
      .alignment = std::max(d.alignment, d.element_size()),
      .is_managed = d.is_managed,
      .location = d.location,
  });
}

Variable& NewThreadVariable(Context& context, const Declaration& d) {
  Variable& variable = NewVariable(context, d);
  variable.is_outside_functions = true;
  context.thread_bytes = Append(context.thread_bytes, variable);
  if (context.thread_bytes > kMaxLocalBytes) {
    context.lexer.Fail(OverLimit(d.location, kMaxLocalBytes,
                                 "bytes of registers and local memory outside functions"));
  }
  return variable;
}

Symbol RegisterSymbol(const Declaration& d) {
  return {.kind = Symbol::Kind::kRegister,
          .type = d.type,
          .lanes = static_cast<uint8_t>(d.lanes),
          .is_range = d.count.has_value(),
          .count = static_cast<uint32_t>(std::min<uint64_t>(d.count.value_or(0), kMaxRegisters))};
}

Symbol RefusedSymbol(Context& context, const Diagnostic& why) {
  if (context.faults.size() >= kMaxVariables) {
    context.lexer.Fail(OverLimit(*why.location, kMaxVariables, "variables"));
  }
  Symbol symbol{.kind = Symbol::Kind::kRefused};
  symbol.refusal = &context.faults.emplace_back(why);
  return symbol;
}

FunctionBuilder::FunctionBuilder(Context& context, Entity& entity, const FunctionHeader& header)
    : context_(context), entity_(entity), function_(*entity.function) {
  function_ = {.name = std::string(header.name.text),
               .is_kernel = function_.is_kernel,
               .max_block = header.max_block,
               .required_block = header.required_block,
               .diagnostics = header.diagnostics,
               .location = header.name.location};
  OpenScope();
  DeclareFormals(header.parameters, function_.parameters, parameter_bytes_);
  uint64_t result_bytes = 0;
  DeclareFormals(header.results, function_.results, result_bytes);
}

void FunctionBuilder::DeclareFormals(const std::vector<Declaration>& declarations,
                                     std::vector<Operand>& operands, uint64_t& bytes) {
  for (const Declaration& d : declarations) {
    const Symbol symbol = MakeSymbol(d);
    // A prototype may name every parameter `_`.
    if (!context_.scopes.Declare(d.name, symbol) && d.name != "_")
      ReportDuplicate(d.name, d.location);
    if (symbol.kind == Symbol::Kind::kRefused) {
      Report(*symbol.refusal);
    } else if (symbol.kind == Symbol::Kind::kVariable) {
      symbol.variable->is_kernel_parameter = function_.is_kernel;
      Pass(*symbol.variable, symbol.variable->size);
      const bool is_scalar = d.dimensions.empty() && d.lanes == 1;
      Operand& operand = operands.emplace_back(
          Operand{.kind = Operand::Kind::kVariable, .type = is_scalar ? d.type : Type::kB8});
      operand.variable = symbol.variable;
      bytes = Append(bytes, *symbol.variable);
      if (bytes > kMaxParameterBytes)
        Report(OverLimit(d.location, kMaxParameterBytes, "bytes of parameters"));
    } else {
      if (function_.is_kernel) {
        Report(
            {d.location, "a kernel's parameters must be in the .param space", "", "bad parameter"});
      }
      const Scopes::Found found = context_.scopes.Find(d.name);
      for (uint32_t lane = 0; lane < d.lanes; ++lane) {
        const uint32_t index = d.name == "_" ? NewRegister(d.type) : RegisterIndex(found, lane);
        operands.push_back({.kind = Operand::Kind::kRegister, .type = d.type, .index = index});
      }
    }
  }
}

void FunctionBuilder::Report(const Diagnostic& diagnostic) {
  AddDiagnostic(function_.diagnostics, diagnostic);
}

void FunctionBuilder::ReportDuplicate(std::string_view name, Location location) {
  Report({location, Quote(name) + " is already declared in this scope", "", "duplicate name"});
}

Symbol FunctionBuilder::MakeSymbol(const Declaration& d) {
  if (d.opaque_tag != 0) {
    return RefusedSymbol(
        context_, {d.location, Quote(d.name) + " has an opaque type, and is not a global variable",
                   "Pass a texture or surface object as a .u64.", "opaque parameter"});
  }
  if (!d.space) {
    if (d.count > kMaxRegisters)
      Report(OverLimit(d.location, kMaxRegisters, "registers in a declaration"));
    return RegisterSymbol(d);
  }
  Symbol symbol{.kind = Symbol::Kind::kVariable, .element_size = d.element_size()};
  symbol.variable = &NewVariable(context_, d);
  if (d.is_unsized && (d.size() == 0 || function_.is_kernel)) {
    Report({d.location, Quote(d.name) + " is an array with no size, which is not supported here",
            "Give it a size, or pass a pointer.", "unsized array"});
  }
  if (d.space == Space::kLocal) {
    local_bytes_ = Append(local_bytes_, *symbol.variable);
    if (local_bytes_ > kMaxLocalBytes) {
      Report(OverLimit(d.location, kMaxLocalBytes, "bytes of local memory in a function"));
    }
  } else if (symbol.variable->size > kMaxParameterBytes) {
    Report(OverLimit(d.location, kMaxParameterBytes, "bytes of parameters"));
  }
  return symbol;
}

void FunctionBuilder::Declare(const Declaration& d) {
  if (d.space == Space::kParam && function_.is_kernel &&
      context_.dialect.has_parameters_in_body()) {
    return DeclareFormals({d}, function_.parameters, parameter_bytes_);
  }
  if (!context_.scopes.Declare(d.name, MakeSymbol(d))) ReportDuplicate(d.name, d.location);
}

bool FunctionBuilder::Pass(Variable& variable, uint64_t size) {
  if (!std::exchange(passed_[&variable], true)) variable.size = std::max(variable.size, size);
  return variable.size == size;
}

uint32_t FunctionBuilder::NewRegister(Type type) {
  function_.registers.push_back(type);
  return function_.registers.size() - 1;
}

uint32_t FunctionBuilder::RegisterIndex(Scopes::Found found, uint32_t lane) {
  constexpr uint32_t kPage = 32;
  const uint32_t page = (lane * kMaxRegisters + found.number) / kPage;
  size_t& end = register_pages_[uint64_t{found.symbol->serial} << 32 | page];
  if (end == 0) register_slots_.resize(end = register_slots_.size() + kPage);
  uint32_t& slot = register_slots_[end - kPage + found.number % kPage];
  if (slot == 0) slot = NewRegister(found.symbol->type) + 1;
  return slot - 1;
}

void FunctionBuilder::DefineLabel(std::string_view name, Location location) {
  uint32_t& slot = scopes_.back().labels[name];
  if (slot != 0) ReportDuplicate(name, location);
  slot = context_.body.size() + 1;
}

void FunctionBuilder::UseLabel(std::string_view name, Location location, Operand& operand) {
  operand.kind = Operand::Kind::kLabel;
  open_uses_.push_back({name, location, &operand});
}

void FunctionBuilder::OpenScope() {
  context_.scopes.Open();
  scopes_.push_back({.first_use = open_uses_.size()});
}

void FunctionBuilder::CloseScope() {
  const Scope& scope = scopes_.back();
  if (scope.labels.size() != 0) {
    const auto resolve = [&](const LabelUse& use) {
      const uint32_t* slot = scope.labels.Find(use.name);
      if (!slot) return false;
      resolved_uses_.emplace_back(use.operand)->index = *slot - 1;
      return true;
    };
    open_uses_.erase(
        std::remove_if(open_uses_.begin() + scope.first_use, open_uses_.end(), resolve),
        open_uses_.end());
  }
  scopes_.pop_back();
  context_.scopes.Close();
  if (scopes_.empty()) Finish();
}

// Only the places that are branched to become labels, so debug labels change no digest.
void FunctionBuilder::Finish() {
  if (!open_uses_.empty()) {
    const LabelUse& use = open_uses_[0];
    Report({use.location, "there is no label " + Quote(use.name) + " in scope", "",
            "undeclared name"});
  }
  std::vector<uint32_t>& labels = function_.labels;
  for (const Operand* use : resolved_uses_) labels.push_back(use->index);
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  for (Operand* use : resolved_uses_)
    use->index = std::ranges::lower_bound(labels, use->index) - labels.begin();

  function_.registers.shrink_to_fit();
}

}  // namespace ptxd::ptx
