// The only file of the front end that includes the rows.
#include "translator/ptx/table.h"

#include "translator/ptx/table_entries.h"

namespace ptxd::ptx {
namespace {

struct Table {
  std::vector<Form> forms;
  std::vector<WordSet> sets;
  std::vector<SpecialRegister> special_registers;
  std::vector<Refusal> refusals;
};

// Any row, as constant data: a call for each would be slow to compile.
struct Entry {
  enum Kind { kSection, kSet, kForm, kSpecial, kRefusal } kind;
  const char* text[5];
  Type type;
  Refusal::Kind refusal;
};

constexpr Entry kEntries[] = {
#define PTXD_REFUSAL(kind, ...) {Entry::kRefusal, {__VA_ARGS__}, {}, Refusal::Kind::kind},
#define PTX_SECTION(title) {Entry::kSection, {title}},
#define PTX_SET(name, words) {Entry::kSet, {name, words}},
#define PTX_FORM(handler, ...) {Entry::kForm, {#handler, __VA_ARGS__}},
#define PTX_SPECIAL(name, type) {Entry::kSpecial, {name}, Type::type},
#define PTX_REFUSED(...) PTXD_REFUSAL(kInstruction, __VA_ARGS__)
#define PTX_REFUSED_SPECIAL(name, ...) PTXD_REFUSAL(kSpecialRegister, name, "", __VA_ARGS__)
#define PTX_REFUSED_DIRECTIVE(name, ...) PTXD_REFUSAL(kDirective, name, "", __VA_ARGS__)
#define PTX_REFUSED_FUNCTION(name, ...) PTXD_REFUSAL(kFunction, name, "", __VA_ARGS__)
#include "translator/ptx/table/all.inc"
#undef PTXD_REFUSAL
};

Table ReadEntries() {
  Table table;
  std::string_view section;
  for (const auto& [kind, text, type, refusal] : kEntries) {
    switch (kind) {
      case Entry::kSection:
        section = text[0];
        break;
      case Entry::kSet:
        table.sets.push_back({text[0], text[1], table.forms.size()});
        break;
      case Entry::kForm:
        table.forms.push_back(
            {section, text[0], text[1], text[2], text[3], text[4] != nullptr ? text[4] : ""});
        break;
      case Entry::kSpecial:
        table.special_registers.push_back({text[0], type});
        break;
      case Entry::kRefusal:
        table.refusals.push_back({refusal, text[0], text[1], text[2], text[3]});
        break;
    }
  }
  return table;
}

const Table& TheTable() {
  static const Table* const table = new Table(ReadEntries());
  return *table;
}

}  // namespace

std::span<const Form> Forms() { return TheTable().forms; }
std::span<const SpecialRegister> SpecialRegisters() { return TheTable().special_registers; }
std::span<const WordSet> WordSets() { return TheTable().sets; }
std::span<const Refusal> Refusals() { return TheTable().refusals; }

}  // namespace ptxd::ptx
