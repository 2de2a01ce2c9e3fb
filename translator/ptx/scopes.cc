#include "translator/ptx/scopes.h"

#include <algorithm>
#include <utility>

namespace ptxd::ptx {
namespace {

struct Numbered {
  // A name never starts with a digit, so this is not empty.
  std::string_view prefix;
  // Saturated, and then past the end of any range.
  uint32_t number = 0;
};

Numbered SplitNumber(std::string_view name) {
  uint64_t number = 0;
  uint64_t weight = 1;
  for (; name.back() >= '0' && name.back() <= '9'; name.remove_suffix(1)) {
    number += (name.back() - '0') * weight;
    weight = std::min<uint64_t>(weight * 10, UINT32_MAX);
  }
  return {name, static_cast<uint32_t>(std::min<uint64_t>(number, UINT32_MAX))};
}

}  // namespace

void Scopes::CountNumbered(std::string_view name, int change) {
  const std::string_view prefix = SplitNumber(name).prefix;
  if (prefix.size() < name.size()) entries_[prefix].numbered += change;
}

void Scopes::Close() {
  for (; bindings_.size() > starts_.back(); bindings_.pop_back()) {
    const Binding& binding = bindings_.back();
    Entry& entry = entries_[binding.name];
    (binding.symbol.is_range ? entry.range : entry.plain) = binding.shadowed;
    if (!binding.symbol.is_range) CountNumbered(binding.name, -1);
  }
  starts_.pop_back();
}

bool Scopes::Declare(std::string_view name, Symbol symbol) {
  if (symbol.is_range ? entries_[name].range >= starts_.back()
                      : FindInnermost(name).symbol != nullptr) {
    return false;
  }
  symbol.serial = ++serial_;
  Entry& entry = entries_[name];
  const uint32_t shadowed =
      std::exchange(symbol.is_range ? entry.range : entry.plain, bindings_.size());
  bindings_.push_back({symbol, name, shadowed, static_cast<uint32_t>(depth())});
  if (!symbol.is_range) CountNumbered(name, 1);
  return true;
}

[[gnu::always_inline]] inline std::pair<uint32_t, uint32_t> Scopes::Resolve(
    std::string_view name) const {
  const auto [prefix, number] = SplitNumber(name);
  const Entry* entry = entries_.Find(prefix);
  if (!entry) return {};
  if (prefix.size() == name.size()) return {entry->plain, 0};

  uint32_t range = entry->range;
  while (range != 0 && number >= bindings_[range].symbol.count) range = bindings_[range].shadowed;
  const Entry* whole = entry->numbered != 0 ? entries_.Find(name) : nullptr;
  if (whole && bindings_[whole->plain].depth >= bindings_[range].depth) return {whole->plain, 0};
  return {range, number};
}

Scopes::Found Scopes::Find(std::string_view name) const {
  const auto [index, number] = Resolve(name);
  return {index != 0 ? &bindings_[index].symbol : nullptr, number};
}

Scopes::Found Scopes::FindInnermost(std::string_view name) const {
  const auto [index, number] = Resolve(name);
  return {index >= starts_.back() ? &bindings_[index].symbol : nullptr, number};
}

}  // namespace ptxd::ptx
