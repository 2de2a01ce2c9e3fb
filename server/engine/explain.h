// Why a request would hit or miss.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cache/store.h"
#include "proto/ptxd.pb.h"
#include "server/engine/plan.h"
#include "server/store/keys.h"

namespace ptxd::server {

// A key is a hash, so this tries the others that a unit could be under, the nearest first: every
// target, wave mode and one of `fingerprints`, of which the first is the current one.
std::vector<v1::Explanation> Explain(cache::Store& store, const Module& module,
                                     const Request& request, const std::string& tenant,
                                     std::span<const std::string> fingerprints);

}  // namespace ptxd::server
