#include "server/base/resources.h"

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "tests/support/process.h"

namespace ptxd::server {
namespace {

std::optional<int> QuotaWith(const std::map<std::string, std::string>& files) {
  const test::TempDir root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    test::WriteFile(root / name, text);
  }
  return CpuQuota(root.path());
}

TEST(CpuQuotaTest, Version2TakesTheLowestOnTheWayUp) {
  const auto quota = [](const std::string& slice, const std::string& unit) {
    return QuotaWith({{"proc/self/cgroup", "0::/a.slice/b:c.service\n"},
                      {"proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 none rw\n"},
                      {"cg/a.slice/cpu.max", slice + " 100000\n"},
                      {"cg/a.slice/b:c.service/cpu.max", unit + " 100000\n"},
                      {"cg/other/cpu.max", "1000 100000\n"}});
  };
  EXPECT_EQ(quota("max", "max"), std::nullopt);
  EXPECT_EQ(quota("250000", "max"), 3);
  EXPECT_EQ(quota("800000", "10000"), 1);
}

TEST(CpuQuotaTest, Version1IsFoundWhereAContainerMountsIt) {
  const auto quota = [](const std::string& microseconds) {
    return QuotaWith({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n0::/\n"},
                      {"proc/self/mountinfo",
                       "40 36 0:35 / /set rw - cgroup cgroup rw,cpuset\n"
                       "41 36 0:33 /docker/1 /c\\040g rw - cgroup cgroup rw,cpu,cpuacct\n"},
                      {"c g/cpu.cfs_quota_us", microseconds + "\n"},
                      {"c g/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(quota("-1"), std::nullopt);
  EXPECT_EQ(quota("200000"), 4);
  EXPECT_EQ(QuotaWith({}), std::nullopt);
}

}  // namespace
}  // namespace ptxd::server
