#include "tests/gpu/isa/isa.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>

#include "tests/gpu/isa/vector.h"

namespace ptxd::test_gpu {
namespace {

void CountRegisters(const Syntax& syntax, Instruction& instruction) {
  for (int i = 0; i < syntax.size(); ++i) {
    const Operand& operand = syntax[i];
    if (operand.kind != Operand::kVector) continue;
    int& needed = operand.reg < kFirstAgpr ? instruction.vgprs : instruction.agprs;
    needed = std::max(needed, operand.reg % kFirstAgpr + operand.count);
  }
}

}  // namespace

Isa::Isa(const Target& target) : target_(target) {
  for (const auto add :
       {AddControl, AddScalar, AddVectorInteger, AddVectorFloat, AddConvert, AddCompare, AddDot,
        AddCrossLane, AddLoadStore, AddAtomic, AddMatrix, AddCdna4}) {
    add(*this);
  }
}

const Isa& Isa::For(const Target& target) {
  // Never destroyed: a stream may still be running when the process exits.
  static auto& tables = *new std::map<std::string_view, Isa>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!tables.contains(target.name)) tables.emplace(target.name, Isa(target));
  return tables.at(target.name);
}

Instruction Isa::Bind(std::string_view text, u32 word) const {
  Instruction instruction;
  if (const size_t split = text.find(" :: "); split != text.npos) {
    Syntax first(text.substr(0, split), word);
    Syntax second(text.substr(split + 4), word);
    instruction.run = BindDual(*this, first, second);
    for (const Syntax* half : {&first, &second}) {
      half->RefuseUnconsumedModifiers();
      CountRegisters(*half, instruction);
    }
    return instruction;
  }
  const auto found = rows_.find(std::string(Syntax::Mnemonic(text)));
  if (found == rows_.end()) Syntax::Refuse("unknown instruction");
  const Row& row = found->second;
  if (row.plain) return {row.plain};
  Syntax syntax(text, word);
  instruction.run = row.vector ? BindVector(target_, *row.vector, syntax) : row.binder(syntax);
  syntax.RefuseUnconsumedModifiers();
  CountRegisters(syntax, instruction);
  return instruction;
}

const VectorOp* Isa::FindVector(const std::string& name) const {
  const auto found = rows_.find(name);
  return found == rows_.end() ? nullptr : found->second.vector.get();
}

void Isa::Add(std::string_view names, const Binder& binder) { AddRow(names, {.binder = binder}); }

void Isa::AddPlain(std::string_view names, void (*action)(Wave&)) {
  AddRow(names, {.plain = action});
}

void Isa::AddVector(std::string_view names, const VectorOp& op) {
  AddRow(names, {.vector = std::make_shared<VectorOp>(op)});
}

void Isa::AddRow(std::string_view names, const Row& row) {
  for (size_t start = 0; start < names.size();) {
    const size_t end = std::min(names.find(' ', start), names.size());
    const std::string name(names.substr(start, end - start));
    if (!rows_.emplace(name, row).second) throw std::logic_error(name + " is defined twice");
    start = end + 1;
  }
}

std::string Spell(std::string_view pattern, std::string_view replacement) {
  std::string names;
  for (const char c : pattern) names += c == '%' ? replacement : std::string_view(&c, 1);
  return names;
}

}  // namespace ptxd::test_gpu
