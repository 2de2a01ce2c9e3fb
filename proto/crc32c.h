// The checksum of every stored format. It needs no library, so the SDK links it too.
#pragma once

#include <cstdint>
#include <string_view>

namespace ptxd {

// The CRC-32C of what `crc` covers followed by `bytes`. Needs SSE 4.2: the builds of Abseil and
// RocksDB compute it from tables, which would take most of a large hit's time.
uint32_t Crc32c(std::string_view bytes, uint32_t crc = 0);

}  // namespace ptxd
