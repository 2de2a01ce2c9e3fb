// How much of the machine the daemon may use.
#pragma once

#include <filesystem>
#include <optional>

namespace ptxd::server {

// The lowest CPU quota of this process's cgroups and those above them, rounded up to whole cores.
// `root` holds /proc and /sys.
std::optional<int> CpuQuota(const std::filesystem::path& root = "/");

// By the affinity and the quota.
int UsableCores();

// Keeps connections from taking the descriptors that the store and the workers need.
struct DescriptorShares {
  // gRPC's connections have the numbers from this one up to the limit.
  int first_connection = 0;
  int http_connections = 0;
};
DescriptorShares ShareDescriptors(int workers);

}  // namespace ptxd::server
