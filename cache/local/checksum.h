#pragma once

#include <cstdint>
#include <string_view>

namespace ptxd::cache {

// The CRC-32C of what `crc` covers followed by `bytes`. Needs SSE 4.2: the builds of Abseil and
// RocksDB compute it from tables, which would take most of a large hit's time.
uint32_t ExtendCrc32c(uint32_t crc, std::string_view bytes);

}  // namespace ptxd::cache
