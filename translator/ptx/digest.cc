#include "translator/ptx/digest.h"

#include <openssl/sha.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "translator/ptx/flat_map.h"
#include "translator/ptx/table.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

// Numbers of variable length and strings with their lengths, so no two contents write the same.
class Hasher {
 public:
  template <typename... Numbers>
  [[gnu::always_inline]] void Add(Numbers... numbers) {
    Reserve(10 * sizeof...(numbers));
    char* out = bytes_.data() + size_;
    ((out = Put(out, static_cast<uint64_t>(numbers))), ...);
    size_ = out - bytes_.data();
  }

  void AddText(std::string_view text) {
    Add(text.size());
    Reserve(text.size());
    size_ += text.copy(bytes_.data() + size_, text.size());
  }

  Digest Finish() const {
    Digest digest;
    SHA256(reinterpret_cast<const uint8_t*>(bytes_.data()), size_, digest.data());
    return digest;
  }

 private:
  static char* Put(char* out, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
    *out++ = static_cast<char>(number);
    return out;
  }

  void Reserve(size_t more) {
    if (size_ + more > bytes_.size()) bytes_.resize(2 * size_ + more + 256);
  }

  std::string bytes_;
  size_t size_ = 0;
};

// Numbers things from one, in order of first sight.
class Numbering {
 public:
  // Writes the number, and returns whether it is new.
  bool Add(Hasher& hasher, const void* thing) {
    uint32_t& number = numbers_[thing];
    const bool is_new = number == 0;
    if (is_new) number = numbers_.size();
    hasher.Add(number);
    return is_new;
  }

 private:
  FlatMap<const void*, uint32_t> numbers_;
};

void AddLayout(Hasher& hasher, const Variable& v) {
  hasher.Add(v.space, v.size, v.alignment, v.is_dynamic_shared, v.is_kernel_parameter,
             v.is_outside_functions);
}

class Summarizer {
 public:
  Summary Run(const Function& function) {
    hasher_.Add(function.is_kernel, function.diagnostics.empty());
    for (const auto* block : {&function.max_block, &function.required_block}) {
      hasher_.Add((*block)[0], (*block)[1], (*block)[2]);
    }
    AddOperands(function.parameters);
    AddOperands(function.results);
    // Of a failed function, only the signature is translated.
    const Hasher signature = hasher_;
    hasher_.Add(function.registers.size(), function.labels.size(), function.body.size());
    for (const Type type : function.registers) hasher_.Add(type);
    for (const uint32_t label : function.labels) hasher_.Add(label);
    for (const Instruction& instruction : function.body) AddInstruction(instruction);
    summary_.digest = (function.diagnostics.empty() ? hasher_ : signature).Finish();
    return std::move(summary_);
  }

 private:
  // Above every code that AddOperand starts with.
  static constexpr unsigned kBareRegister = 32;

  void AddInstruction(const Instruction& in) {
    hasher_.Add(in.guard ? 2 * uint64_t{*in.guard} + 1 + in.guard_negated : 0);
    AddSpelling(in);
    callee_ = in.opcode() == "call" ? &in[1] : nullptr;
    if (callee_ && callee_->kind == Operand::Kind::kRegister) summary_.calls_indirectly = true;
    AddOperands(in.operands);
  }

  // By what it means, since modifiers in another order make another Spelling.
  void AddSpelling(const Instruction& in) {
    uint32_t& number = spelling_numbers_[in.spelling];
    if (number != 0) return hasher_.Add(number);
    std::string meaning = Concat({Forms()[in.spelling->form].handler, " ", in.opcode()});
    for (const std::string_view word : in.spelling->modifiers) meaning += Concat({".", word});
    for (const Type type : in.spelling->types) meaning += Concat({".", Name(type)});
    const auto [entry, is_new] = meanings_.emplace(meaning, meanings_.size() + 1);
    number = entry->second;
    hasher_.Add(number);
    if (is_new) hasher_.AddText(meaning);
    if (in.opcode() == "isspacep" && (in.Mentions("const") || in.Mentions("global"))) {
      summary_.tests_constant_space = true;
    }
  }

  void AddOperands(std::span<const Operand> operands) {
    hasher_.Add(operands.size());
    for (const Operand& operand : operands) {
      // Most are a bare register.
      if (operand.kind == Operand::Kind::kRegister && operand.value == 0 && !operand.negated &&
          !operand.selector) {
        hasher_.Add(kBareRegister + static_cast<unsigned>(operand.type), operand.index);
      } else {
        AddOperand(operand);
      }
    }
  }

  void AddOperand(const Operand& operand) {
    hasher_.Add(static_cast<unsigned>(operand.kind) * 2 + operand.negated, operand.type,
                operand.value);
    switch (operand.kind) {
      case Operand::Kind::kNone:
      case Operand::Kind::kImmediate:
        break;
      case Operand::Kind::kRegister:
        hasher_.Add(operand.index);
        hasher_.AddText(operand.selector ? operand.selector : "");
        break;
      case Operand::Kind::kLabel:
        hasher_.Add(operand.index);
        break;
      case Operand::Kind::kSpecialRegister:
        hasher_.AddText(SpecialRegisters()[operand.index].name);
        summary_.uses_dynamic_shared |=
            SpecialRegisters()[operand.index].name.ends_with("smem_size");
        break;
      case Operand::Kind::kVariable:
        AddVariable(*operand.variable);
        break;
      case Operand::Kind::kFunction:
        if (&operand != callee_) summary_.addresses_taken.push_back(operand.function);
        hasher_.Add(operand.function->builtin);
        if (operand.function->builtin == Builtin::kNone && names_.Add(hasher_, operand.function)) {
          summary_.functions.push_back(operand.function);
        }
        break;
      case Operand::Kind::kList:
        AddOperands(operand.elements());
        break;
    }
  }

  void AddVariable(const Variable& variable) {
    if (!names_.Add(hasher_, &variable)) return;
    AddLayout(hasher_, variable);
    summary_.uses_dynamic_shared |= variable.is_dynamic_shared;
    if (variable.is_outside_functions ||
        (variable.space != Space::kLocal && variable.space != Space::kParam)) {
      summary_.variables.push_back(&variable);
    }
  }

  Hasher hasher_;
  Numbering names_;
  FlatMap<const Spelling*, uint32_t> spelling_numbers_;
  std::unordered_map<std::string, uint32_t> meanings_;
  const Operand* callee_ = nullptr;
  Summary summary_;
};

}  // namespace

Summary Summarize(const Function& function) { return Summarizer().Run(function); }

Digest DigestOf(const Unit& unit, const Summaries& summaries) {
  Hasher hasher;
  Numbering names;
  hasher.Add(unit.kernels.size(), unit.functions.size(), unit.imports.size(),
             unit.definitions.size(), unit.has_usual_forms, unit.has_overflow_forms,
             unit.has_short_pointers);
  for (const Function* kernel : unit.kernels) hasher.AddText(kernel->name);
  for (const auto* variables : {&unit.definitions, &unit.imports}) {
    for (const Variable* variable : *variables) {
      if (names.Add(hasher, variable)) AddLayout(hasher, *variable);
    }
  }
  for (const auto* functions : {&unit.kernels, &unit.functions}) {
    for (const Function* function : *functions) {
      const Summary& summary = summaries.at(function);
      names.Add(hasher, function);
      hasher.AddText({reinterpret_cast<const char*>(summary.digest.data()), summary.digest.size()});
      if (!function->diagnostics.empty()) continue;
      for (const Function* named : summary.functions) names.Add(hasher, named);
      for (const Variable* named : summary.variables) names.Add(hasher, named);
    }
  }
  for (const Variable* variable : unit.definitions) {
    hasher.AddText(variable->name);
    hasher.AddText(variable->initial_bytes);
    hasher.Add(variable->is_managed, variable->initial_addresses.size());
    for (const Variable::Address& address : variable->initial_addresses) {
      hasher.Add(address.offset, address.addend, address.byte ? *address.byte + 1 : 0);
      names.Add(hasher,
                address.variable ? static_cast<const void*>(address.variable) : address.function);
    }
  }
  return hasher.Finish();
}

}  // namespace ptxd::ptx
