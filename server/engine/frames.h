// A response as it is stored and sent: serialized TranslateResponse messages, each after its length
// as 4 little-endian bytes. A hit hands them to gRPC without parsing or copying them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "proto/ptxd.pb.h"
#include "server/engine/plan.h"

namespace ptxd::server {

// Well under the 4 MiB that a gRPC client takes by default.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// Leaves `Header.cached` unset, as it differs between those who get the response.
std::string EncodeFrames(std::string_view fingerprint, const Plan& plan, std::string_view output);

std::vector<std::string_view> SplitFrames(std::string_view frames);

// Reads nothing else.
v1::TranslateResponse::Header ReadHeader(std::string_view frames);

// After the first message, these bytes set `Header.cached`: Protobuf merges what is joined.
std::string_view CachedSuffix();

}  // namespace ptxd::server
