// Lists, numbers and bytes as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::client {

// Leaves out empty pieces.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::string Join(const auto& pieces, std::string_view separator) {
  std::string text;
  for (const auto& piece : pieces) text.append(text.empty() ? "" : separator).append(piece);
  return text;
}

// In lower case.
std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view text);

// "4096", "500MB" or "1.5GiB".
std::optional<uint64_t> ParseSize(std::string_view text);

}  // namespace ptxd::client
