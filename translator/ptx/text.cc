#include "translator/ptx/text.h"

#include <algorithm>
#include <array>

#include "translator/ptx/limits.h"

namespace ptxd::ptx {

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string Concat(std::initializer_list<std::string_view> pieces) {
  std::string text;
  for (const std::string_view piece : pieces) text += piece;
  return text;
}

size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length == 0 || length > text.size()) return 0;
  uint32_t code = lead & (0x7F >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | (c & 0x3F);
  }
  constexpr std::array<uint32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code < kLeast[length] || code > 0x10FFFF || is_surrogate ? 0 : length;
}

std::string Printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    const auto lead = static_cast<uint8_t>(text[0]);
    const bool is_control = lead < 0x20 || lead == 0x7F ||
                            (length == 2 && lead == 0xC2 && static_cast<uint8_t>(text[1]) < 0xA0);
    if (lead == '\t') {
      result += ' ';
    } else if (length == 0 || is_control) {
      result += '?';
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string Shorten(std::string_view text) {
  constexpr size_t kLongest = 200;
  return Printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string Quote(std::string_view text) { return Concat({"'", Shorten(text), "'"}); }

void AddDiagnostic(std::vector<Diagnostic>& list, const Diagnostic& diagnostic) {
  if (list.size() < kMaxDiagnostics &&
      std::ranges::find(list, diagnostic.cause, &Diagnostic::cause) == list.end()) {
    list.push_back(diagnostic);
  }
}

Diagnostic OverLimit(Location location, uint64_t limit, std::string_view what) {
  return {
      .location = location,
      .message = Concat({"more than ", std::to_string(limit), " ", what, ", which is the limit"}),
      .cause = Concat({"too many ", what})};
}

std::string_view Name(Space space) {
  constexpr std::array<std::string_view, 6> kNames = {"generic", ".global", ".const",
                                                      ".shared", ".local",  ".param"};
  return kNames[static_cast<size_t>(space)];
}

}  // namespace ptxd::ptx
