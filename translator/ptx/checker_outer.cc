// Registers at module scope, which PTX had before it had a calling convention.
#include <string>

#include "translator/ptx/checker.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using Kind = Operand::Kind;

Type StoredType(Type type) {
  return type == Type::kPred ? Type::kB32
                             : FindType("b" + std::to_string(Bits(type))).value_or(type);
}

Operand AddressOf(const Variable* home) {
  Operand address{.kind = Kind::kVariable, .type = Type::kU64};
  address.variable = home;
  return address;
}

Operand Word(uint64_t value) { return {.kind = Kind::kImmediate, .value = value}; }

}  // namespace

void Checker::LoadOuter(const Term& term, Scopes::Found found, uint32_t lane, bool is_written) {
  const Type type = found.symbol->type;
  const Type stored = StoredType(type);
  const Variable*& home = context_.register_homes[uint64_t{found.symbol->serial} << 32 |
                                                  (lane * kMaxRegisters + found.number)];
  if (!home) {
    home = &NewThreadVariable(
        context_,
        {.space = Space::kLocal, .type = stored, .name = term.name, .location = term.location});
  }
  const Operand copy{.kind = Kind::kRegister,
                     .type = type == Type::kPred ? type : stored,
                     .index = builder_.RegisterIndex(found, lane)};
  if (type == Type::kPred) {
    const Operand word{.kind = Kind::kRegister, .index = builder_.NewRegister(stored)};
    AddImplied("ld.local.b32", {word, AddressOf(home)});
    AddImplied("setp.ne.b32", {copy, {.type = type}, word, Word(0)});
  } else {
    AddImplied(context_.Save(Concat({"ld.local.", Name(stored)})), {copy, AddressOf(home)});
  }
  if (is_written) written_.push_back({copy, home});
}

void Checker::StoreOuter(const OuterRegister& outer) {
  Operand value = outer.copy;
  if (value.type == Type::kPred) {
    value = {.kind = Kind::kRegister, .index = builder_.NewRegister(Type::kB32)};
    AddImplied("selp.b32", {value, Word(1), Word(0), outer.copy});
  }
  AddImplied(context_.Save(Concat({"st.local.", Name(value.type)})),
             {AddressOf(outer.home), value});
}

}  // namespace ptxd::ptx
