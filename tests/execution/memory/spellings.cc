#include "tests/execution/memory/spellings.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

Access Split(const std::string& text) {
  Access access{.text = text};
  for (const auto part : std::views::split(text, '.')) {
    const std::string& word = access.words.emplace_back(part.begin(), part.end());
    if (const auto type = ptx::FindType(word)) access.type = *type;
    if (word.size() == 2 && word[0] == 'v') access.count = word[1] - '0';
    for (const char* space : {"global", "shared", "local", "const", "param"}) {
      if (word.starts_with(space)) access.space = space;
    }
  }
  return access;
}

bool IsSecondary(const std::string& word) {
  static const std::set<std::string> kWords = {"weak", "ca",      "cg",      "cs",      "lu",
                                               "cv",   "wb",      "wt",      "cta",     "gpu",
                                               "sys",  "acq_rel", "cluster", "acquire", "release"};
  return kWords.contains(word) || word.find("::") != std::string::npos;
}

}  // namespace

bool Access::Has(std::string_view word) const { return std::ranges::count(words, word) != 0; }

std::vector<Access> CoveringSpellings(std::initializer_list<std::string_view> handlers) {
  std::vector<Access> chosen;
  for (const ptx::Form& form : ptx::Forms()) {
    if (std::ranges::count(handlers, form.handler) == 0) continue;
    std::set<std::string> seen;
    for (const std::string& text : ptx::Spellings(form)) {
      Access access = Split(text);
      std::string primary = access.space;
      bool is_new = false;
      for (const std::string& word : access.words) {
        is_new |= seen.insert(word).second;
        if (!IsSecondary(word) && word != access.space) primary += "." + word;
      }
      if (seen.insert(primary).second || is_new) chosen.push_back(std::move(access));
    }
  }
  return chosen;
}

std::string RegisterList(std::string_view name, unsigned count) {
  std::string list;
  for (unsigned i = 0; i < count; ++i) list += std::format("{}{}{}", i == 0 ? "" : ", ", name, i);
  return count == 1 ? list : "{" + list + "}";
}

}  // namespace ptxd::execution
