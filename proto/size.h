// Sizes as people write them, in the daemon's options and the client's settings.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptxd {

// "4096", "0x1000", "500MB" or "1.5 GiB", in either case. The units k, M, G and T are decimal, and
// binary with an i. Nothing if it is malformed, negative, or 2^62 or more.
std::optional<uint64_t> ParseSize(std::string_view text);

}  // namespace ptxd
