// The parts of a shared library's file name.
#pragma once

#include <algorithm>
#include <string_view>

namespace ptxd::loader {

// Unlike substr, these never throw.
constexpr std::string_view Before(std::string_view text, size_t end) {
  return {text.data(), std::min(end, text.size())};
}
constexpr std::string_view From(std::string_view text, size_t start) {
  text.remove_prefix(std::min(start, text.size()));
  return text;
}

constexpr std::string_view FileName(std::string_view path) {
  return From(path, path.rfind('/') + 1);
}

struct LibraryName {
  // "libcudart" for libcudart.so.12.9.79, and for a wheel's libcudart-9335f6a2.so.12. Empty if the
  // name is not a library's.
  std::string_view stem;
  // "12" for those, and empty for libcudart.so.
  std::string_view major;
};

constexpr LibraryName ParseLibraryName(std::string_view path) {
  constexpr size_t kHashDigits = 8;
  const std::string_view name = FileName(path);
  const size_t end = name.ends_with(".so") ? name.size() - 3 : name.find(".so.");
  if (end == name.npos) return {};
  std::string_view stem = Before(name, end);
  for (size_t mark = 0; (mark = stem.find_last_not_of("0123456789abcdef")) != stem.npos;) {
    if (stem.size() - mark != kHashDigits + 1 || (stem[mark] != '-' && stem[mark] != '.')) break;
    stem = Before(stem, mark);
  }
  const std::string_view version = From(name, end + 4);
  if (version.find_first_not_of("0123456789.") != version.npos) return {};
  return {stem, Before(version, version.find('.'))};
}

}  // namespace ptxd::loader
