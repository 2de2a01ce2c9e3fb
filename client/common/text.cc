#include "client/common/text.h"

#include <strings.h>

#include <algorithm>
#include <charconv>

namespace ptxd::client {

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    if (!piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::string ToHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text(2 * bytes.size(), '0');
  for (size_t at = 0; const unsigned char byte : bytes) {
    text[at++] = kDigits[byte >> 4];
    text[at++] = kDigits[byte & 15];
  }
  return text;
}

std::optional<std::string> FromHex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (const char* at = text.begin(); at != text.end(); at += 2) {
    uint8_t byte = 0;
    if (std::from_chars(at, at + 2, byte, 16).ptr != at + 2) return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::optional<uint64_t> ParseSize(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string unit(end, text.end());
  const auto is = [&](const std::string& name) {
    return strcasecmp(unit.c_str(), name.c_str()) == 0 ||
           strcasecmp(unit.c_str(), (name + "B").c_str()) == 0;
  };
  double scale = is("") ? 1 : -1;
  for (double decimal = 1, binary = 1; const std::string prefix : {"k", "M", "G", "T"}) {
    decimal *= 1000;
    binary *= 1024;
    if (is(prefix)) scale = decimal;
    if (is(prefix + "i")) scale = binary;
  }
  if (error != std::errc() || scale < 0 || !(number >= 0 && number * scale < 0x1p62)) {
    return std::nullopt;
  }
  return number * scale;
}

}  // namespace ptxd::client
