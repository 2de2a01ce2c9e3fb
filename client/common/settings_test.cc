#include "client/common/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace ptxd::client {
namespace {

class SettingsTest : public testing::Test {
 protected:
  SettingsTest() {
    for (const char* name : {"PTXD_SERVER", "PTXD_CACHE_DIR", "XDG_CACHE_HOME"}) unsetenv(name);
    setenv("HOME", "/home/u", 1);
  }

  const std::string here_ = std::filesystem::current_path();
};

TEST_F(SettingsTest, TheCacheFolderComesFromTheMostSpecificSetting) {
  EXPECT_EQ(ResolveSettings("", "")->cache_dir, "/home/u/.cache/ptxd");
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(ResolveSettings("", "")->cache_dir, "/home/u/.cache/ptxd");
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  setenv("PTXD_CACHE_DIR", "", 1);
  EXPECT_EQ(ResolveSettings("", "")->cache_dir, "/xdg/ptxd");
  setenv("PTXD_CACHE_DIR", "mine", 1);
  EXPECT_EQ(ResolveSettings("", "")->cache_dir, here_ + "/mine");
  EXPECT_EQ(ResolveSettings("", "/given")->cache_dir, "/given");
}

TEST_F(SettingsTest, OnlyThePrivateDaemonNeedsAHome) {
  unsetenv("HOME");
  EXPECT_THAT(ResolveSettings("", "").error().message, testing::HasSubstr("PTXD_CACHE_DIR"));
  EXPECT_EQ(ResolveSettings("host:1", "")->server, "host:1");
}

TEST_F(SettingsTest, TheOptionOutranksTheEnvironment) {
  EXPECT_EQ(ResolveSettings("", "")->server, "");
  setenv("PTXD_SERVER", "from-env:7890", 1);
  EXPECT_EQ(ResolveSettings("", "")->server, "from-env:7890");
  EXPECT_EQ(ResolveSettings("[::1]:65535", "")->server, "[::1]:65535");
}

TEST_F(SettingsTest, SocketPathsBecomeAbsolute) {
  EXPECT_EQ(ResolveSettings("unix:a b", "")->server, "unix:" + here_ + "/a b");
  EXPECT_EQ(ResolveSettings("unix:///run/s", "")->server, "unix:/run/s");
}

TEST_F(SettingsTest, MalformedAddressesAreRefused) {
  for (const char* address : {"host", "host:", ":1", "host:0", "host:65536", "host:1x", "host:-1",
                              "http://host:1", "::1:7890", "unix:", "a b:1", "[]:1"}) {
    const auto settings = ResolveSettings(address, "");
    ASSERT_FALSE(settings.ok()) << address;
    EXPECT_EQ(settings.error().kind, ErrorKind::kInvalidArgument);
    EXPECT_THAT(settings.error().message, testing::HasSubstr(address));
  }
}

}  // namespace
}  // namespace ptxd::client
