// A daemon's answer as the local cache and bundles store it.
//
// An entry is the output, then the key and the answer's other fields as codec.h encodes them, the
// size of those as 32 bits, and the CRC-32C of all that. The output comes first so that a hit need
// not copy it. The format's version is part of the key, so versions share a folder and never meet.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/common/transport.h"

namespace ptxd::client {

// Any change to the layout, or to the `Fields` of an answer, needs a new one.
inline constexpr uint32_t kEntryVersion = 1;
inline constexpr size_t kKeyBytes = 32;

// Equal for requests that the daemon takes as equal. A request with no target means the manifest.
// The fingerprint is not in it: the entry records that.
std::string EntryKey(std::string_view source_digest, const TranslateRequest& request);

// T is Manifest or Translation.
template <typename T>
std::string EncodeEntry(std::string_view key, T answer);
// Nothing if it is damaged, or has another key. A translation comes back as cached.
template <typename T>
std::optional<T> DecodeEntry(std::string_view key, std::string entry);

// Whether the file of that size ends as an entry with that key does. Reads only a few bytes.
// Nothing if they cannot be read.
std::optional<bool> FileHasKey(int file, uint64_t size, std::string_view key);

}  // namespace ptxd::client
