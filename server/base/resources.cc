#include "server/base/resources.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace ptxd::server {
namespace {

namespace fs = std::filesystem;

constexpr int kMostHttpConnections = 1024;
// The files that RocksDB keeps open.
constexpr int kMostStoreFiles = 512;
// For the store's writes, the bucket's connections and the files that are reloaded.
constexpr int kOtherDescriptors = 128;
constexpr int kDescriptorsOfAWorker = 8;

bool HasCpu(std::string_view list) {
  return absl::StrContains("," + std::string(list) + ",", ",cpu,");
}

// In cores. Version 2 writes "max" for no quota, and version 1 writes -1.
double QuotaIn(const fs::path& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : INFINITY;
}

std::optional<fs::path> OwnGroup(const fs::path& root, bool version_2) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // NUMBER:CONTROLLERS:PATH
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && (version_2 ? fields[1].empty() : HasCpu(fields[1]))) return fields[2];
  }
  return std::nullopt;
}

fs::path Unescape(std::string_view field) {
  std::string path;
  return absl::CUnescape(field, &path) ? path : "";
}

}  // namespace

std::optional<int> CpuQuota(const fs::path& root) {
  double least = INFINITY;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE TOP PLACE ... - TYPE SOURCE OPTIONS
    const std::vector<std::string_view> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (type != "cgroup2" && !(type == "cgroup" && HasCpu(fields.back()))) continue;
    const std::optional<fs::path> group = OwnGroup(root, type == "cgroup2");
    if (!group) continue;
    // A container's mount starts at its own group.
    const fs::path below = group->lexically_relative(Unescape(fields[3]));
    if (below.empty() || *below.begin() == "..") continue;
    fs::path folder = root / Unescape(fields[4]).relative_path();
    least = std::min(least, QuotaIn(folder));
    for (const fs::path& name : below) least = std::min(least, QuotaIn(folder /= name));
  }
  return least < INT_MAX ? std::optional<int>(std::ceil(least)) : std::nullopt;
}

int UsableCores() {
  cpu_set_t cores;
  const int allowed = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return std::min(allowed, CpuQuota().value_or(allowed));
}

DescriptorShares ShareDescriptors(int workers) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const int limit = std::min<rlim_t>(files.rlim_cur, INT_MAX);
  const int http = std::clamp(limit / 16, 1, kMostHttpConnections);
  const int wanted = std::min(kMostStoreFiles, limit / 3) + kOtherDescriptors +
                     kDescriptorsOfAWorker * workers + http;
  return {.first_connection = std::min(wanted, limit - limit / 8), .http_connections = http};
}

}  // namespace ptxd::server
