#include "translator/ptx/match.h"

#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>

#include "translator/ptx/table.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using Words = std::span<const std::string_view>;

// More than any instruction has, so that a long run of them is not tried at every length.
constexpr size_t kMostWords = 32;

bool Contains(Words words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

std::span<const uint32_t> FormsOf(std::string_view opcode) {
  static const auto* const index = [] {
    auto* forms = new std::unordered_map<std::string_view, std::vector<uint32_t>>;
    for (uint32_t i = 0; i < Forms().size(); ++i) {
      if (Rows()[i].error.empty()) (*forms)[Forms()[i].opcode].push_back(i);
    }
    return forms;
  }();
  const auto found = index->find(opcode);
  return found == index->end() ? std::span<const uint32_t>() : found->second;
}

// How a row takes the written words.
struct Fit {
  uint32_t form = 0;
  // The table's copy of the word in each group, or nothing.
  std::vector<std::string_view> filled;
  // Words that found no group, and required groups that got no word.
  std::vector<std::string_view> strays;
  std::vector<const Group*> unfilled;

  // A stray type weighs most: the types say best which row was meant.
  size_t distance() const {
    return 2 * strays.size() + unfilled.size() +
           2 * std::ranges::count_if(strays, [](auto word) { return FindType(word).has_value(); });
  }
};

Fit FitRow(uint32_t form, Words words) {
  const std::vector<Group>& groups = Rows()[form].groups;
  Fit fit{.form = form, .filled = std::vector<std::string_view>(groups.size())};
  size_t next_type = 0;
  for (const std::string_view word : words) {
    const bool is_type = FindType(word).has_value();
    size_t i = is_type ? next_type : 0;
    while (i < groups.size() && !(fit.filled[i].empty() && Contains(groups[i].words, word))) ++i;
    if (i == groups.size()) {
      fit.strays.push_back(word);
      continue;
    }
    fit.filled[i] = *std::ranges::find(groups[i].words, word);
    if (is_type) next_type = i + 1;
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    if (fit.filled[i].empty() && !groups[i].optional) fit.unfilled.push_back(&groups[i]);
  }
  return fit;
}

std::vector<Space> SpacesOf(const Spelling& spelling) {
  std::vector<std::string_view> words = Split(spelling.opcode, '.');
  words.insert(words.end(), spelling.modifiers.begin(), spelling.modifiers.end());
  std::vector<Space> spaces;
  for (const std::string_view word : words) {
    using enum Space;
    for (const Space space : {kGlobal, kConst, kShared, kLocal, kParam}) {
      if (word.substr(0, word.find(':')) == Name(space).substr(1)) spaces.push_back(space);
    }
  }
  return spaces;
}

uint32_t VectorLength(const Spelling& spelling) {
  for (const std::string_view word : {"v2", "v4", "v8", "x2", "x4"}) {
    if (Contains(spelling.modifiers, word)) return word[1] - '0';
  }
  return 1;
}

std::variant<Match, Diagnostic> MakeMatch(const Fit& fit) {
  Match match{.spelling = {.form = fit.form, .opcode = Forms()[fit.form].opcode},
              .operands = Rows()[fit.form].operands};
  Spelling& spelling = match.spelling;
  for (const std::string_view word : fit.filled) {
    if (const std::optional<Type> type = FindType(word)) {
      spelling.types.push_back(*type);
    } else if (!word.empty()) {
      spelling.modifiers.push_back(word);
    }
  }
  for (const auto& [effect, needed] : Rows()[fit.form].effects) {
    if (needed.empty() || std::ranges::find_first_of(needed, spelling.modifiers) != needed.end()) {
      spelling.effects |= BitOf(effect);
    }
  }
  const std::vector<Space> named = SpacesOf(spelling);
  if (!named.empty()) match.space = named[0];
  for (Pattern& pattern : match.operands) {
    if (pattern.type_index) {
      std::optional<Type> type;
      if (*pattern.type_index < spelling.types.size()) type = spelling.types[*pattern.type_index];
      if (type && pattern.doubled) {
        type = FindType(Traits(*type).kind + std::to_string(2 * Bits(*type)));
      }
      if (!type)
        return Diagnostic{0, "the table gives no type to " + Quote(pattern.text), "", "table"};
      pattern.type = *type;
    }
    if (pattern.shape == Pattern::Shape::kVector) {
      pattern.shape = Pattern::Shape::kList;
      pattern.length = VectorLength(spelling);
    }
    // A copy names its destination's space and then its source's. Its barrier is in the first.
    if (pattern.kind == Pattern::Kind::kAddress) {
      const size_t i = match.spaces.size();
      match.spaces.push_back(i < named.size() ? named[i] : match.space);
    }
    match.has_handle |= pattern.kind == Pattern::Kind::kHandle;
    match.required += !pattern.optional;
    if (pattern.is_destination || pattern.kind == Pattern::Kind::kCall) {
      spelling.destinations += 1 + pattern.takes_predicate;
    }
    match.produced += pattern.kind == Pattern::Kind::kCall ? 3 : 1 + pattern.takes_predicate;
  }
  if (!match.operands.empty() && match.operands.back().is_policy &&
      !Contains(spelling.modifiers, "L2::cache_hint")) {
    match.operands.pop_back();
    --match.required;
  }
  return match;
}

std::string Alternatives(const Group& group) {
  std::string text;
  for (size_t i = 0; i < group.words.size(); ++i) {
    text += Concat({i == 0 ? "." : i + 1 == group.words.size() ? " or ." : ", .", group.words[i]});
  }
  return text;
}

Diagnostic Explain(std::string_view text, const Fit& nearest, Words known) {
  const std::string_view opcode = Forms()[nearest.form].opcode;
  const std::string expected = nearest.unfilled.empty() ? "" : Alternatives(*nearest.unfilled[0]);
  if (nearest.strays.empty()) {
    return {static_cast<Location>(text.size()), Concat({Quote(text), " also needs ", expected}), "",
            Shorten(text)};
  }
  const auto unknown =
      std::ranges::find_if(nearest.strays, [&](auto word) { return !Contains(known, word); });
  const bool is_unknown = unknown != nearest.strays.end();
  const std::string_view word = is_unknown ? *unknown : nearest.strays[0];
  const std::string dotted = Concat({".", word});
  Diagnostic result{.location = static_cast<Location>(word.data() - text.data() - 1)};
  if (is_unknown) {
    result.message = Concat({Quote(opcode), " has no supported form with ", Quote(dotted)});
    result.cause = Shorten(Concat({opcode, dotted}));
  } else {
    result.message = Concat({Quote(dotted), " does not go with the rest of ", Quote(text)});
    result.cause = Shorten(text);
  }
  if (!expected.empty()) result.message += "; expected " + expected;
  return result;
}

bool Covers(const Refusal& refusal, std::string_view name) {
  if (!name.starts_with(refusal.name)) return false;
  if (refusal.kind == Refusal::Kind::kFunction) return true;
  const std::string_view rest = name.substr(refusal.name.size());
  if (!refusal.name.empty() && !rest.empty() && rest[0] != '.') return false;
  if (refusal.words.empty()) return true;
  const std::vector<std::string_view> written = Split(rest, '.');
  return std::ranges::any_of(Split(refusal.words, '|'),
                             [&](auto word) { return Contains(written, word); });
}

}  // namespace

std::variant<Match, Diagnostic> MatchSpelling(std::string_view text) {
  std::vector<std::string_view> words = Split(text, '.');
  if (words.size() > kMostWords) words.resize(kMostWords);
  std::optional<Fit> nearest;
  std::vector<std::string_view> known;
  for (size_t length = words.size(); length > 0; --length) {
    const std::string_view opcode(text.data(), words[length - 1].data() + words[length - 1].size());
    const Words modifiers = Words(words).subspan(length);
    for (const uint32_t form : FormsOf(opcode)) {
      Fit fit = FitRow(form, modifiers);
      if (fit.distance() == 0) return MakeMatch(fit);
      for (const std::string_view word : fit.filled) {
        if (!Contains(known, word)) known.push_back(word);
      }
      if (!nearest || fit.distance() < nearest->distance()) nearest = std::move(fit);
    }
  }
  if (const Refusal* refusal = FindRefusal(Refusal::Kind::kInstruction, text)) {
    return Refuse(*refusal, text, 0);
  }
  if (nearest) return Explain(text, *nearest, known);
  return Diagnostic{0, "unknown instruction " + Quote(text), "",
                    Shorten(text.substr(0, text.find('.')))};
}

std::optional<uint32_t> FindSpecialRegister(std::string_view name) {
  const auto all = SpecialRegisters();
  const auto found = std::ranges::find(all, name, &SpecialRegister::name);
  if (found == all.end()) return std::nullopt;
  return found - all.begin();
}

const Refusal* FindRefusal(Refusal::Kind kind, std::string_view name) {
  for (const Refusal& refusal : Refusals()) {
    if (refusal.kind == kind && Covers(refusal, name)) return &refusal;
  }
  return nullptr;
}

Diagnostic Refuse(const Refusal& refusal, std::string_view written, Location location) {
  std::string message = Quote(written) + " is not supported";
  if (written.find(refusal.cause) == written.npos) message += Concat({" (", refusal.cause, ")"});
  return {location, message, std::string(refusal.hint), std::string(refusal.cause)};
}

}  // namespace ptxd::ptx
