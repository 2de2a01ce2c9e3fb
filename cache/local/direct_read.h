// Reads a large value straight from its blob file. RocksDB's own Get copies it twice, each time
// into memory that the kernel must first clear.
#pragma once

#include <optional>
#include <string_view>

#include "cache/store.h"

namespace rocksdb {
class ColumnFamilyHandle;
class DB;
}  // namespace rocksdb

namespace ptxd::cache {

// The bytes are unchecked. Nothing if the value is not in a blob file, or anything fails.
std::optional<Blob> ReadDirectly(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family,
                                 std::string_view key);

}  // namespace ptxd::cache
