#include "client/shim/visible_devices.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace ptxd::shim {
namespace {

char placeholder[] = "PTXD_HIDDEN_VARIABLE=";

std::optional<int> FindDevice(const std::string& entry, std::span<const std::string> uuids) {
  if (!entry.starts_with("GPU-")) {
    // CUDA reads an index as strtol does, so " 1" and "1x" are both 1.
    char* end = nullptr;
    const auto index = std::strtoull(entry.c_str(), &end, 10);
    if (end == entry.c_str() || index >= uuids.size()) return std::nullopt;
    return index;
  }
  std::optional<int> found;
  for (size_t i = 0; i < uuids.size(); ++i) {
    // HIP's 16 bytes are the digits that ROCm's tools print.
    if (FormatUuid(uuids[i]).starts_with(entry) || ("GPU-" + uuids[i]).starts_with(entry)) {
      if (found) return std::nullopt;
      found = i;
    }
  }
  return found;
}

}  // namespace

std::string FormatUuid(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text = "GPU";
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += kDigits[bytes[i] >> 4 & 15];
    text += kDigits[bytes[i] & 15];
  }
  return text;
}

std::optional<std::vector<int>> SelectDevices(std::string_view list,
                                              std::span<const std::string> uuids) {
  std::vector<int> selected;
  while (!list.empty()) {
    const std::string entry(list.substr(0, list.find(',')));
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
    const std::optional<int> index = FindDevice(entry, uuids);
    if (!index) break;
    if (std::ranges::count(selected, *index) != 0) return std::nullopt;
    selected.push_back(*index);
  }
  return selected;
}

HiddenVariable::HiddenVariable(std::string_view name) {
  const std::string prefix = std::string(name) + '=';
  for (char** slot = environ; slot != nullptr && *slot != nullptr; ++slot) {
    if (std::string_view(*slot).starts_with(prefix)) {
      entry_ = *slot;
      *slot = placeholder;
      return;
    }
  }
}

HiddenVariable::~HiddenVariable() {
  for (char** slot = environ; entry_ != nullptr && *slot != nullptr; ++slot) {
    if (*slot == placeholder) *slot = entry_;
  }
}

}  // namespace ptxd::shim
