#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

#include "proto/object_info.h"
#include "proto/size.h"
#include "proto/target.h"

namespace ptxd {
namespace {

using testing::HasSubstr;

TEST(TargetTest, EverySpellingGivesTheCanonicalTarget) {
  for (const Target& target : KnownTargets()) {
    const std::string name(target.name);
    for (const char* triple : {"", "amdgcn-amd-amdhsa--"}) {
      for (const char* features : {"", ":xnack-", ":sramecc+:xnack-", ":xnack+:sramecc-"}) {
        EXPECT_EQ(FindTarget(triple + name + features), &target) << triple << name << features;
      }
    }
    EXPECT_EQ(target.wave_size, name.starts_with("gfx9") ? 64 : 32);
  }
}

TEST(TargetTest, RefusesOthersAndListsTheKnown) {
  for (const char* spelling :
       {"", "gfx", "gfx1250", "sm_80", "gfx90a:", "gfx90a:fast+", "gfx90a "}) {
    EXPECT_EQ(FindTarget(spelling), nullptr) << spelling;
  }
  const std::string message = UnknownTargetMessage("gfx\n9");
  EXPECT_THAT(message, HasSubstr("'gfx?9'"));
  for (const Target& target : KnownTargets()) EXPECT_THAT(message, HasSubstr(target.name));
}

TEST(SizeTest, TakesEverySpelling) {
  for (const char* text : {"1572864", "1572864b", "1.5MiB", "1.5 mi", " 1.5\tMIB\r\n", "1536KiB",
                           "1572.864kB", "1.572864e6", "0x180000", "0X600 KiB"}) {
    EXPECT_EQ(ParseSize(text), 3 << 19) << text;
  }
  EXPECT_EQ(ParseSize("0"), 0);
  EXPECT_EQ(ParseSize("2G"), 2'000'000'000);
  EXPECT_EQ(ParseSize("1TiB"), uint64_t{1} << 40);
  for (const char* text : {"", " ", "MB", "-1", "1x", "1iB", "1 M B", "1,5G", "1kk", "nan", "inf",
                           "0x", "0x-1", "4194304TiB"}) {
    EXPECT_EQ(ParseSize(text), std::nullopt) << text;
  }
}

ObjectInfo RandomInfo(std::mt19937& random) {
  const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
  const auto name = [&] { return std::string(1 + below(300), static_cast<char>('a' + below(26))); };
  ObjectInfo info;
  info.kernels.resize(below(4));
  for (KernelInfo& kernel : info.kernels) {
    kernel = {.name = name(),
              .layout = static_cast<WarpLayout>(below(3)),
              .uses_dynamic_shared = below(2) == 0,
              .max_threads = 1 + below(1024),
              .required_block = {below(32), below(8), below(4)}};
    for (uint32_t i = below(6); i > 0; --i) kernel.parameters.push_back({below(4096), below(64)});
  }
  for (uint32_t i = below(3); i > 0; --i) {
    info.imports.push_back({name(), {name(), name()}, below(2) == 0});
  }
  return info;
}

TEST(ObjectInfoTest, JoinedEncodingsDescribeTheUnion) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    ObjectInfo both = RandomInfo(random);
    const ObjectInfo second = RandomInfo(random);
    const std::string section = EncodeObjectInfo(both) + '\0' + EncodeObjectInfo(second) + '\0';
    both.kernels.insert(both.kernels.end(), second.kernels.begin(), second.kernels.end());
    both.imports.insert(both.imports.end(), second.imports.begin(), second.imports.end());
    EXPECT_EQ(DecodeObjectInfo(section), both);
  }
}

TEST(ObjectInfoTest, ARecordThatIsCutShortIsRefused) {
  const std::string section =
      EncodeObjectInfo({.kernels = {{.name = "k", .parameters = {{0, 8}}}}});
  for (size_t size = 1; size < section.size(); ++size) {
    EXPECT_EQ(DecodeObjectInfo(section.substr(0, size)), std::nullopt) << size;
  }
}

TEST(ObjectInfoTest, SkipsKindsThatItDoesNotKnow) {
  const ObjectInfo info{.kernels = {{.name = "k"}}};
  EXPECT_EQ(DecodeObjectInfo(std::string("\x7f\1\2\0\0\0ab", 8) + EncodeObjectInfo(info)), info);
}

}  // namespace
}  // namespace ptxd
