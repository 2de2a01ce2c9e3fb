// Entries in one read-only file.
//
// It is "ptxdbndl", the version and the number of entries as 32 bits each, the index, the CRC-32C
// of all that, and the entries. A row of the index is a key, and its entry's offset and size as 64
// bits each. Rows are sorted by key. Numbers are little-endian.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/common/result.h"

namespace ptxd::client {

// From keys to entries. The same entries give the same bytes.
std::string EncodeBundle(std::map<std::string, std::string> entries);

// Safe to use from many threads.
class Bundle {
 public:
  // Checks the index, and reads no entry. Borrows the bytes.
  static Result<Bundle> Parse(std::string_view bytes);
  // Maps the file, which may be replaced but not changed meanwhile. Errors name it.
  static Result<Bundle> Open(const std::string& path);

  size_t size() const;
  // The entry may yet prove damaged.
  std::optional<std::string_view> Find(std::string_view key) const;

 private:
  std::shared_ptr<void> mapping_;
  std::string_view bytes_;
  std::string_view index_;
};

}  // namespace ptxd::client
