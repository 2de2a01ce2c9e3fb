#include "proto/size.h"

#include <charconv>
#include <string>

namespace ptxd {
namespace {

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  return text.empty() ? text : text.substr(text.find_first_not_of(kSpace));
}

// Zero for what is no unit.
double Scale(std::string_view unit) {
  if (unit.ends_with('b')) unit.remove_suffix(1);
  if (unit.empty()) return 1;
  const size_t power = std::string_view("kmgt").find(unit[0]);
  const bool binary = unit.substr(1) == "i";
  if (power == std::string_view::npos || (unit.size() > 1 && !binary)) return 0;
  double scale = 1;
  for (size_t i = 0; i <= power; ++i) scale *= binary ? 1024 : 1000;
  return scale;
}

}  // namespace

std::optional<uint64_t> ParseSize(std::string_view text) {
  // Not by tolower, which follows the host's locale.
  std::string lower(Trim(text));
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  text = lower;
  const bool hex = text.starts_with("0x");
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), number,
                      hex ? std::chars_format::hex : std::chars_format::general);
  const double scale = Scale(Trim({end, text.end()}));
  if (error != std::errc() || scale == 0 || !(number >= 0 && number * scale < 0x1p62)) {
    return std::nullopt;
  }
  return number * scale;
}

}  // namespace ptxd
