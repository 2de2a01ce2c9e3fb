// A store on a small volume. These tests need user namespaces.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "cache/local/data_folder.h"
#include "cache/local/test_entries.h"
#include "tests/support/process.h"

namespace ptxd::cache::numbered {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kVolume = 8 * kMiB;
constexpr uint64_t kHugeLimit = 10240 * kMiB;
constexpr size_t kSize = 50'000;

class SmallVolumeTest : public testing::Test {
 protected:
  void SetUp() override {
    const std::string mount = R"(mount -t tmpfs -o size=8m none "$0" && echo && exec sleep 600)";
    mount_.emplace(
        std::vector<std::string>{"env", "unshare", "-Urm", "sh", "-c", mount, temp_.path()});
    test::Eventually([&] { return !mount_->out().empty() || !mount_->IsRunning(); });
    if (!mount_->IsRunning()) GTEST_SKIP() << mount_->err();
    volume_ = "/proc/" + std::to_string(mount_->pid()) + "/root" + temp_.path().native();
    folder_ = volume_ / "store";
  }

  // As another program would.
  bool Take(uint64_t bytes) {
    return static_cast<bool>(std::ofstream(volume_ / "filler", std::ios::app)
                             << std::string(bytes, 'x') << std::flush);
  }

  // Entry 0 is pinned.
  std::unique_ptr<LocalStore> OpenWith(int count) {
    auto store = Open(folder_, kHugeLimit);
    for (int i = 0; i < count; ++i) Put(*store, i, kSize);
    Pin(*store, 0);
    return store;
  }

  static void ExpectEvictingToWork(LocalStore& store, int count) {
    const auto all = store.Select([](const auto&) { return true; });
    const auto removed = store.Evict(all.value());
    EXPECT_EQ(removed.value_or(0), count - 1) << removed.status();
    EXPECT_TRUE(Has(store, 0, kSize));
    EXPECT_EQ(store.GetStats().damaged, 0);
  }

  test::TempDir temp_;
  std::optional<test::Process> mount_;
  fs::path volume_;
  fs::path folder_;
};

TEST_F(SmallVolumeTest, TheRoomOnTheVolumeIsALimit) {
  const auto store = OpenWith(1);
  for (int i = 1; i < 400; ++i) {
    Put(*store, i, i % 50 == 0 ? 1'500'000 : kSize);
    ASSERT_GT(fs::space(volume_).available, kVolume / 16) << i;
    if (i == 200) ASSERT_TRUE(Take(kVolume / 32));
  }
  EXPECT_GT(DiskUsage(folder_), kVolume / 2);
  EXPECT_TRUE(Has(*store, 0, kSize));
  const uint64_t entries = store->GetStats().entries;
  EXPECT_TRUE(absl::IsOutOfRange(store->Put(KeyOf(400), ValueOf(400, kVolume / 2))));
  EXPECT_EQ(store->GetStats().entries, entries);
}

TEST_F(SmallVolumeTest, OthersWhoFillTheVolumeEvictNothingButAnAdminCan) {
  // With these few, all is in the log, and only the reserve gives room to flush it.
  for (const int count : {6, 40}) {
    for (const bool restart : {false, true}) {
      SCOPED_TRACE(std::to_string(count) + (restart ? " after a restart" : ""));
      fs::remove_all(folder_);
      fs::remove(volume_ / "filler");
      auto store = OpenWith(count);
      ASSERT_FALSE(Take(kVolume));
      if (restart) {
        store.reset();
        Take(kVolume);
        store = Open(folder_, kHugeLimit);
      }
      EXPECT_TRUE(absl::IsResourceExhausted(store->Put(KeyOf(count), ValueOf(count, kSize))));
      EXPECT_EQ(store->GetStats().entries, count);
      ExpectEvictingToWork(*store, count);
      EXPECT_GT(fs::space(volume_).available, count * kSize / 2);
    }
  }
}

TEST_F(SmallVolumeTest, AStoreWithMostOfTheVolumeGoesOnWhenOthersTakeTheRest) {
  const auto store = OpenWith(100);
  ASSERT_FALSE(Take(kVolume));
  for (int i = 100; i < 150; ++i) Put(*store, i, kSize);
  EXPECT_GT(store->GetStats().entries, 40);
  EXPECT_TRUE(Has(*store, 0, kSize));
}

// As earlier releases left it.
TEST_F(SmallVolumeTest, AStoreThatIsFullAndHasNoReserveShrinks) {
  for (const uint64_t limit : {2 * kMiB, kHugeLimit}) {
    fs::remove_all(folder_);
    fs::remove(volume_ / "filler");
    OpenWith(100);
    fs::remove(folder_ / "ptxd-reserve");
    ASSERT_FALSE(Take(kVolume));
    const auto store = Open(folder_, limit);
    EXPECT_LE(DiskUsage(folder_), limit);
    Put(*store, 100, kSize);
    EXPECT_TRUE(Has(*store, 0, kSize));
    EXPECT_TRUE(Has(*store, 99, kSize));
    EXPECT_EQ(store->GetStats().damaged, 0);
  }
}

}  // namespace
}  // namespace ptxd::cache::numbered
