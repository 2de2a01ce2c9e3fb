// How an entry is named and wrapped in the shared tier. This is format 1.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cache/store.h"

namespace ptxd::cache {

// The folders are those that a lifecycle rule names.
std::string SourceObjectName(const Key& key);
std::string ToolchainObjectName(std::string_view fingerprint, const Key& key);
// Nothing unless one of those could have made the name.
std::optional<Key> KeyOfObject(std::string_view name);

// The line "ptxd-object 1", a SHA-256 that covers the name too, and the bytes.
std::string WrapObject(std::string_view name, std::string_view bytes);
// Nothing if it is damaged, or belongs under another name.
std::optional<Blob> UnwrapObject(std::string_view name, std::string object);

}  // namespace ptxd::cache
