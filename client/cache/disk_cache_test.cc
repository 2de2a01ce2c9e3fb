#include "client/cache/disk_cache.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "client/cache/entry.h"
#include "client/common/posix.h"
#include "client/common/sha256.h"
#include "client/common/text.h"
#include "tests/support/process.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

std::string EntryOf(const std::string& name, size_t size) {
  return EncodeEntry(Sha256(name), Translation{.data = std::string(size, name[0])});
}

uint64_t DiskUsed(const fs::path& folder) {
  uint64_t bytes = 0;
  for (const auto& file : fs::directory_iterator(folder))
    bytes += (file.file_size() + 4095) / 4096 * 4096;
  return bytes;
}

void Backdate(const std::string& path, std::chrono::seconds age) {
  const timespec then{time(nullptr) - age.count()};
  const timespec times[] = {then, then};
  ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times, 0), 0);
}

// Has room for two entries.
class DiskCacheTest : public testing::Test {
 protected:
  std::optional<Error> Put(const std::string& name, size_t size = 80 << 10) {
    return cache_.Put(Sha256(name), EntryOf(name, size));
  }
  std::string Path(const std::string& name) const {
    return folder_ / ("local/" + ToHex(Sha256(name)));
  }
  // Those of the letters that are stored.
  std::string Held() const {
    std::string held;
    for (const char name : std::string_view("abcd")) {
      if (fs::exists(Path({name}))) held += name;
    }
    return held;
  }

  const test::TempDir folder_;
  const DiskCache cache_{folder_.path(), 256 << 10};
};

TEST_F(DiskCacheTest, ManyProcessesShareItWithinItsLimit) {
  const DiskCache cache(folder_ / "new/cache", 1 << 20);
  std::vector<pid_t> children;
  for (unsigned seed = 0; seed < 6; ++seed) {
    if (children.emplace_back(fork()) != 0) continue;
    std::mt19937 random(seed);
    for (int i = 0; i < 400; ++i) {
      const unsigned number = random() % 300;
      const std::string key = Sha256(std::to_string(number));
      const std::string entry = EntryOf(std::to_string(number), 1 + number * 97);
      const auto found = cache.Get(key);
      if (found ? found->entry != entry : cache.Put(key, entry).has_value()) _exit(1);
    }
    _exit(0);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_THAT(DiskUsed(folder_ / "new/cache/local"),
              testing::AllOf(testing::Gt(512U << 10), testing::Le(1U << 20)));
}

TEST_F(DiskCacheTest, EvictsTheLeastRecentlyUsedEvenWithoutItsLedger) {
  for (const char* name : {"a", "b"}) ASSERT_FALSE(Put(name));
  Backdate(Path("a"), 2000s);
  Backdate(Path("b"), 1000s);
  EXPECT_GE(cache_.Get(Sha256("a"))->age, 2000s);
  ASSERT_TRUE(fs::remove(folder_ / "local/ptxd-ledger"));
  ASSERT_FALSE(Put("c"));
  EXPECT_EQ(Held(), "ac");
  EXPECT_THAT(Put("d", 160 << 10)->message, HasSubstr("PTXD_CACHE_SIZE"));
}

TEST_F(DiskCacheTest, AnEntryFromBeforeTheClockWasSetBackIsStaleAndCanBeEvicted) {
  for (const char* name : {"a", "b"}) ASSERT_FALSE(Put(name));
  Backdate(Path("a"), -30min);
  Backdate(Path("b"), 10min);
  ASSERT_FALSE(Put("c"));
  EXPECT_EQ(Held(), "bc");
  Backdate(Path("b"), -30min);
  EXPECT_GT(cache_.Get(Sha256("b"))->age, 24h);
  // As on a file server whose clock is a little ahead.
  Backdate(Path("b"), -20s);
  EXPECT_LT(cache_.Get(Sha256("b"))->age, 1min);
}

TEST_F(DiskCacheTest, NeitherCountsNorTouchesTheFilesOfOthers) {
  const std::map<std::string, std::string> theirs = {
      {"checkpoint.bin", std::string(1 << 20, 'c')},
      {ToHex(Sha256("a blob, named by its digest")), std::string(1 << 20, 'b')},
      {ToHex(Sha256("a copy of an entry")), EntryOf("a", 100)},
      {".hidden", "h"},
      {".ptxd-notes", "n"},
      {"ledger", "accounts"},
      {"probe", "p"}};
  fs::create_directories(folder_ / "local");
  for (const auto& [name, bytes] : theirs) {
    test::WriteFile(folder_ / ("local/" + name), bytes);
    Backdate(folder_ / ("local/" + name), 1000h);
  }
  const std::string abandoned = folder_ / "local/.ptxd-123";
  test::WriteFile(abandoned, "of a writer that was killed");
  Backdate(abandoned, 1h);
  for (const char* name : {"a", "b", "c", "d"}) ASSERT_FALSE(Put(name));
  EXPECT_EQ(Held().size(), 2U);
  EXPECT_LT(*cache_.Check(), 256U << 10);
  EXPECT_FALSE(fs::exists(abandoned));
  for (const auto& [name, bytes] : theirs) {
    EXPECT_TRUE(test::ReadFile(folder_ / ("local/" + name)) == bytes) << name;
  }
}

TEST_F(DiskCacheTest, LosesNothingWhenDescriptorsOrRoomRunOut) {
  for (const char* name : {"a", "b"}) ASSERT_FALSE(Put(name));
  const rlim_t lowest_free = Fd(open("/dev/null", O_RDONLY)).get();
  for (const auto& [resource, most] : {std::pair(RLIMIT_NOFILE, lowest_free),
                                       {RLIMIT_NOFILE, lowest_free + 1},
                                       {RLIMIT_NOFILE, lowest_free + 2},
                                       {RLIMIT_FSIZE, 10}}) {
    rlimit before{};
    getrlimit(resource, &before);
    const rlimit tight{most, before.rlim_max};
    setrlimit(resource, &tight);
    cache_.Get(Sha256("b"));
    Put("a");
    setrlimit(resource, &before);
    ASSERT_EQ(Held(), "ab") << most;
    EXPECT_TRUE(cache_.Get(Sha256("a"))->entry == EntryOf("a", 80 << 10));
  }
  // It still knows how full it is.
  ASSERT_FALSE(Put("c"));
  EXPECT_EQ(Held().size(), 2U);
}

}  // namespace
}  // namespace ptxd::client
