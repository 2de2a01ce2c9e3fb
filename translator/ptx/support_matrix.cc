// Prints docs/support.md from the table.
#include <algorithm>
#include <format>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "translator/ptx/table.h"
#include "translator/ptx/table_entries.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

constexpr std::string_view kIntroduction = R"(# Supported PTX

<!-- Generated: ./dev bazel run //translator/ptx:support_matrix > docs/support.md -->

Every form below is translated for every target, whatever the module's `.version` and `.target`.
Anything else fails the kernels that reach it. `ptxctl check` tests a file against this list, and
[ptx.md](ptx.md) covers syntax, directives and limits.

A line is an opcode and its groups of modifiers. `a|b` needs one of the words, `[a|b]` takes at most
one, and `$name` stands for one of the [sets](#sets).
)";

void PrintRefusals() {
  std::vector<std::pair<const Refusal*, std::string>> rows;
  for (const Refusal& refusal : Refusals()) {
    constexpr std::string_view kPatterns[] = {"`{}`", "`%{}`", "`.{}`", "calls of `{}*`"};
    std::string name = std::vformat(kPatterns[static_cast<size_t>(refusal.kind)],
                                    std::make_format_args(refusal.name));
    if (refusal.name.empty()) name = "any instruction";
    std::string_view joint = " with";
    for (const std::string_view word : Split(refusal.words, '|')) {
      name += std::format("{} `.{}`", std::exchange(joint, " or"), word);
    }
    const auto row = std::ranges::find_if(rows, [&](const auto& earlier) {
      return earlier.first->cause == refusal.cause && earlier.first->hint == refusal.hint;
    });
    if (row == rows.end()) {
      rows.emplace_back(&refusal, name);
    } else {
      row->second += ", " + name;
    }
  }
  std::cout << "\n## Refused by name\n\nThese hold for the forms that no later section lists.\n\n"
               "| Cause | PTX | What to do |\n|---|---|---|\n";
  for (const auto& [refusal, names] : rows) {
    std::cout << std::format("| {} | {} | {} |\n", refusal->cause, names, refusal->hint);
  }
}

void PrintForms() {
  std::string_view section;
  for (const Form& form : Forms()) {
    if (form.section != section) {
      std::cout << (section.empty() ? "" : "```\n") << "\n## " << form.section << "\n\n```\n";
      section = form.section;
    }
    std::cout << form.opcode << (form.modifiers.empty() ? "" : " ") << form.modifiers << "\n";
  }
  std::cout << "```\n";
}

void PrintSpecialRegisters() {
  std::cout << "\n## Special registers\n\n```";
  size_t column = 100;
  for (const SpecialRegister& special : SpecialRegisters()) {
    const bool wraps = (column += special.name.size() + 2) > 100;
    if (wraps) column = special.name.size() + 1;
    std::cout << (wraps ? "\n%" : " %") << special.name;
  }
  std::cout << "\n```\n";
}

void PrintSets() {
  std::cout << "\n## Sets\n\n```\n";
  for (const WordSet& set : WordSets())
    std::cout << std::format("${:<18} {}\n", set.name, set.words);
  std::cout << "```\n";
}

}  // namespace
}  // namespace ptxd::ptx

int main() {
  std::cout << ptxd::ptx::kIntroduction;
  ptxd::ptx::PrintRefusals();
  ptxd::ptx::PrintForms();
  ptxd::ptx::PrintSpecialRegisters();
  ptxd::ptx::PrintSets();
}
