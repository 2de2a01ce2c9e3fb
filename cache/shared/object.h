// How an entry is named and wrapped in the shared tier.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cache/local_store.h"

namespace ptxd::cache {

struct ObjectName {
  // Nothing unless ToString could have made it.
  static std::optional<ObjectName> Parse(std::string_view name);
  // The starts of the names of a tenant's objects or, with no tenant, of all. They are within
  // the two folders that a lifecycle rule names.
  static std::array<std::string, 2> Folders(std::string_view tenant);

  std::string ToString() const;

  Key key;
  // Empty for a source, which all toolchains share.
  std::string fingerprint;
  std::string tenant;
};

// Format 1 is the line "ptxd-object 1", a SHA-256 that covers the name too, and the bytes. Sources
// have it, so that earlier releases can read them, and so do entries with no label. Format 2 has
// the label before the bytes, between its size and a CRC-32C of the name and the label.
std::string WrapObject(std::string_view name, std::string_view label, std::string_view bytes);
// Nothing if it is damaged, or belongs under another name.
std::optional<Blob> UnwrapObject(std::string_view name, std::string object);

// Enough of an object for LabelOfObject.
inline constexpr size_t kObjectStartSize = LocalStore::kLongestLabel + 64;
// Nothing if it has none, or a damaged one.
std::optional<std::string_view> LabelOfObject(std::string_view name, std::string_view start);

}  // namespace ptxd::cache
