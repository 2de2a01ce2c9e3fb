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

// Without the spaces, tabs and line ends around it.
std::string_view Trim(std::string_view text);

std::string Join(const auto& pieces, std::string_view separator) {
  std::string text;
  for (const auto& piece : pieces) text.append(text.empty() ? "" : separator).append(piece);
  return text;
}

// A C++ kernel's name as its source has it, for people. Any other is left as it is.
std::string Demangled(std::string_view kernel);

// In lower case.
std::string ToHex(std::string_view bytes);
std::optional<std::string> FromHex(std::string_view text);

}  // namespace ptxd::client
