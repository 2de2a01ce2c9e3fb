#include "translator/ptx/row.h"

#include <charconv>
#include <map>
#include <tuple>

#include "translator/ptx/table.h"
#include "translator/ptx/table_entries.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

using Sets = std::map<std::string_view, std::vector<std::string_view>>;

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <typename Number>
bool ConsumeNumber(std::string_view& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  return error == std::errc();
}

// A set that is not defined stays a word, with its dollar sign.
std::vector<std::string_view> ReadWords(std::string_view text, const Sets& sets) {
  std::vector<std::string_view> words;
  for (const std::string_view word : Split(text, '|')) {
    const auto set = word.starts_with('$') ? sets.find(word.substr(1)) : sets.end();
    if (set == sets.end()) {
      words.push_back(word);
    } else {
      words.insert(words.end(), set->second.begin(), set->second.end());
    }
  }
  return words;
}

bool ReadRanges(std::string_view& text, Pattern& pattern) {
  do {
    int64_t low = 0;
    if (!ConsumeNumber(text, low)) return false;
    int64_t high = low;
    if (Consume(text, "..") && !ConsumeNumber(text, high)) return false;
    pattern.ranges.emplace_back(low, high);
  } while (Consume(text, "|"));
  return Consume(text, ")");
}

bool ReadBase(std::string_view base, Pattern& pattern) {
  using enum Pattern::Kind;
  constexpr std::pair<std::string_view, Pattern::Kind> kKinds[] = {
      {"imm", kConstant}, {"addr", kAddress},  {"label", kLabel}, {"labels", kLabels},
      {"call", kCall},    {"handle", kHandle}, {"depth", kDepth}};
  for (const auto& [name, kind] : kKinds) {
    if (base != name) continue;
    pattern.kind = kind;
    return true;
  }
  if (base.size() == 2 && (base[0] == 'T' || base[0] == 'W') && base[1] >= '0' && base[1] <= '9') {
    pattern.doubled = base[0] == 'W';
    pattern.type_index = base[1] - '0';
    return true;
  }
  pattern.is_policy = base == "policy";
  const std::optional<Type> type = pattern.is_policy ? Type::kB64 : FindType(base);
  if (type) pattern.type = *type;
  return type.has_value();
}

bool ReadPattern(std::string_view text, Pattern& pattern) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  pattern.text = text;
  pattern.is_destination = Consume(text, "=");
  const std::string_view base = text.substr(0, text.find_first_of("|+*.?(/"));
  if (!ReadBase(base, pattern)) return false;
  text.remove_prefix(base.size());
  while (!text.empty()) {
    if (Consume(text, "|pred")) {
      pattern.takes_predicate = true;
    } else if (Consume(text, "/pred")) {
      pattern.may_be_predicate = true;
    } else if (Consume(text, "_")) {
      pattern.takes_sink = true;
    } else if (Consume(text, "+")) {
      pattern.may_be_wider = true;
    } else if (Consume(text, ".sel")) {
      pattern.takes_selector = true;
    } else if (Consume(text, "?")) {
      pattern.optional = true;
    } else if (Consume(text, "*V")) {
      pattern.shape = Pattern::Shape::kVector;
    } else if (Consume(text, "*P")) {
      pattern.shape = Pattern::Shape::kParts;
    } else if (Consume(text, "*")) {
      pattern.shape = Pattern::Shape::kList;
      if (!ConsumeNumber(text, pattern.length)) return false;
      pattern.may_be_longer = Consume(text, "..");
    } else if (!Consume(text, "(") || !ReadRanges(text, pattern)) {
      return false;
    }
  }
  return true;
}

Row ReadRow(const Form& form, const Sets& sets) {
  Row row;
  for (std::string_view text : Split(form.modifiers, ' ')) {
    const bool optional = text.starts_with('[') && text.ends_with(']');
    if (optional) text = text.substr(1, text.size() - 2);
    row.groups.push_back({ReadWords(text, sets), optional});
    for (const std::string_view word : row.groups.back().words) {
      if (word.find_first_of("$[].,") != word.npos) row.error = "bad word " + Quote(word);
    }
  }
  for (const std::string_view text : Split(form.operands, ',')) {
    if (!ReadPattern(text, row.operands.emplace_back())) row.error = "bad operand " + Quote(text);
  }
  for (const std::string_view text : Split(form.effects, ' ')) {
    const std::vector<std::string_view> parts = Split(text, ':');
    const size_t index = std::ranges::find(kEffectNames, parts[0]) - kEffectNames.begin();
    if (index == kEffectNames.size()) row.error = "bad effect " + Quote(text);
    row.effects.push_back(
        {static_cast<Effect>(index), ReadWords(parts.size() > 1 ? parts[1] : "", sets)});
  }
  return row;
}

std::vector<Row> ReadRows() {
  std::vector<Row> rows;
  Sets sets;
  std::span<const WordSet> unseen = WordSets();
  for (const Form& form : Forms()) {
    for (; !unseen.empty() && unseen[0].first_form <= rows.size(); unseen = unseen.subspan(1)) {
      sets[unseen[0].name] = ReadWords(unseen[0].words, sets);
    }
    rows.push_back(ReadRow(form, sets));
  }
  return rows;
}

auto Fields(const Form& f) { return std::tie(f.section, f.handler, f.opcode, f.modifiers); }

}  // namespace

std::span<const Row> Rows() {
  static const auto* const rows = new std::vector<Row>(ReadRows());
  return *rows;
}

std::vector<std::string> Spellings(const Form& form) {
  // The form may be a copy of the table's.
  size_t index = 0;
  while (index < Forms().size() && Fields(Forms()[index]) != Fields(form)) ++index;
  if (index == Forms().size()) return {};
  std::vector<std::string> spellings = {std::string(form.opcode)};
  for (const Group& group : Rows()[index].groups) {
    std::vector<std::string> longer;
    for (const std::string& start : spellings) {
      if (group.optional) longer.push_back(start);
      for (const std::string_view word : group.words) longer.push_back(Concat({start, ".", word}));
    }
    spellings = std::move(longer);
  }
  return spellings;
}

}  // namespace ptxd::ptx
