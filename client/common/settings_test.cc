#include "client/common/settings.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace ptxd::client {
namespace {

using testing::ElementsAre;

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

TEST_F(SettingsTest, AUserWithoutAHomeHasNoCacheFolder) {
  unsetenv("HOME");
  EXPECT_EQ(ResolveSettings("", "")->cache_dir, "");
}

TEST_F(SettingsTest, TheOptionOutranksTheEnvironment) {
  EXPECT_THAT(ResolveSettings("", "")->servers, ElementsAre());
  setenv("PTXD_SERVER", "a:7890,b:1", 1);
  EXPECT_THAT(ResolveSettings("", "")->servers, ElementsAre("a:7890", "b:1"));
  EXPECT_THAT(ResolveSettings("a:1, b:2\r", "")->servers, ElementsAre("a:1", "b:2"));
  EXPECT_THAT(ResolveSettings("[::1]:65535", "")->servers, ElementsAre("[::1]:65535"));
}

TEST_F(SettingsTest, SocketPathsBecomeAbsolute) {
  EXPECT_THAT(ResolveSettings("unix:a b,unix:///run/s", "")->servers,
              ElementsAre("unix:" + here_ + "/a b", "unix:/run/s"));
}

TEST_F(SettingsTest, SizesHaveUnits) {
  for (const auto& [text, bytes] :
       {std::pair{"0", 0}, {"12b", 12}, {"2k", 2000}, {"1.5MiB", 3 << 19}}) {
    setenv("PTXD_CACHE_SIZE", text, 1);
    EXPECT_EQ(ResolveSettings("", "")->cache_size, bytes);
  }
  unsetenv("PTXD_CACHE_SIZE");
}

TEST_F(SettingsTest, MalformedValuesAreNamed) {
  for (const char* name :
       {"PTXD_CACHE_SIZE", "PTXD_CACHE_MAX_AGE", "PTXD_TIMEOUT", "PTXD_FALLBACK"}) {
    for (const char* value : {"-1", "1x", "nan", "MB", "99999999999999999999"}) {
      setenv(name, value, 1);
      const auto settings = ResolveSettings("", "");
      ASSERT_FALSE(settings.ok()) << name << "=" << value;
      EXPECT_THAT(settings.error().message, testing::StartsWith(name));
    }
    unsetenv(name);
  }
}

TEST_F(SettingsTest, MalformedAddressesAreRefused) {
  for (const char* address : {"host", "host:", ":1", "host:0", "host:65536", "host:1x", "host:-1",
                              "http://host:1", "::1:7890", "unix:", "a b:1", "[]:1", ","}) {
    const auto settings = ResolveSettings(address, "");
    ASSERT_FALSE(settings.ok()) << address;
    EXPECT_EQ(settings.error().kind, ErrorKind::kInvalidArgument);
    EXPECT_THAT(settings.error().message, testing::HasSubstr(address));
  }
}

}  // namespace
}  // namespace ptxd::client
