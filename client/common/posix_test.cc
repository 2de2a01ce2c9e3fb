#include "client/common/posix.h"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>

namespace ptxd::client {
namespace {

struct stat StatusOf(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return status;
}

TEST(ReplaceFile, ANewFileFollowsTheUmaskAndAnOldOneKeepsItsMode) {
  const std::string path = testing::TempDir() + "replaced";
  const mode_t before = umask(027);
  ASSERT_EQ(ReplaceFile(path, "first"), 0);
  EXPECT_EQ(StatusOf(path).st_mode & 0777, 0640U);
  for (const mode_t mode : {0600, 0666, 0755, 0400}) {
    chmod(path.c_str(), mode);
    ASSERT_EQ(ReplaceFile(path, "the next"), 0);
    EXPECT_EQ(StatusOf(path).st_mode & 0777, mode);
    EXPECT_EQ(StatusOf(path).st_size, 8);
  }
  umask(before);
}

TEST(ReplaceFile, KeepsTheOwner) {
  const std::string path = testing::TempDir() + "theirs";
  ASSERT_EQ(ReplaceFile(path, "first"), 0);
  if (chown(path.c_str(), 1234, 5678) < 0) GTEST_SKIP() << "needs root";
  ASSERT_EQ(ReplaceFile(path, "second"), 0);
  EXPECT_EQ(StatusOf(path).st_uid, 1234U);
  EXPECT_EQ(StatusOf(path).st_gid, 5678U);
}

}  // namespace
}  // namespace ptxd::client
