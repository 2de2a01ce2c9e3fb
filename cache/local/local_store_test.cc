// Labels, pins and eviction on request.
#include "cache/local_store.h"

#include <absl/time/clock.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <random>
#include <thread>
#include <vector>

#include "cache/local/data_folder.h"
#include "cache/local/test_entries.h"
#include "tests/support/process.h"

namespace ptxd::cache::numbered {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Key> KeysOf(int first, int end) {
  std::vector<Key> keys;
  for (int i = first; i < end; ++i) keys.push_back(KeyOf(i));
  return keys;
}

class LocalStoreTest : public testing::Test {
 protected:
  void Reopen(uint64_t max_bytes) {
    store_.reset();
    store_ = Open(folder_, max_bytes);
  }
  std::vector<Key> All() {
    return store_->Select([](const Description&) { return true; }).value();
  }

  test::TempDir temp_;
  const std::filesystem::path folder_ = temp_.path() / "store";
  std::unique_ptr<LocalStore> store_ = Open(folder_, 2 * kMiB);
};

TEST_F(LocalStoreTest, DescribesEntriesWithoutUsingThem) {
  for (int i = 0; i < 3; ++i) Put(*store_, i, 100 + i);
  const absl::Time before_use = absl::Now() - absl::Microseconds(1);
  store_->Touch(KeyOf(0));
  EXPECT_EQ(store_->Peek(KeyOf(1))->view(), ValueOf(1, 101));
  const Description one = *store_->Describe(KeyOf(1));
  EXPECT_EQ(one.size, 101);
  EXPECT_EQ(one.label, LabelOf(1));
  EXPECT_TRUE(absl::IsNotFound(store_->Describe(KeyOf(3)).status()));
  Reopen(2 * kMiB);
  EXPECT_THAT(All(), ElementsAre(KeyOf(1), KeyOf(2), KeyOf(0)));
  EXPECT_THAT(*store_->Select([&](const auto& it) { return it.last_used > before_use; }),
              ElementsAre(KeyOf(0)));
  EXPECT_THAT(*store_->Select([](const auto& it) { return it.label == LabelOf(2); }),
              ElementsAre(KeyOf(2)));
  EXPECT_TRUE(absl::IsInvalidArgument(
      store_->Put(KeyOf(4), "", std::string(LocalStore::kLongestLabel + 1, 'x'))));
}

TEST_F(LocalStoreTest, PinnedEntriesOutliveEvictionAndRestartsWithTheirLabels) {
  for (int i = 0; i < 400; ++i) {
    Put(*store_, i, 15'000);
    if (i % 16 == 0) Pin(*store_, i);
    if (i == 200) Reopen(2 * kMiB);
    ASSERT_LE(DiskUsage(folder_), 2 * kMiB);
  }
  EXPECT_FALSE(Has(*store_, 1, 15'000));
  EXPECT_EQ(*store_->Evict(KeysOf(0, 1)), 0);
  for (int i = 0; i < 400; i += 16) {
    ASSERT_TRUE(Has(*store_, i, 15'000)) << i;
    EXPECT_TRUE(store_->Describe(KeyOf(i))->pinned);
    EXPECT_EQ(store_->Describe(KeyOf(i))->label, LabelOf(i));
  }
  EXPECT_EQ(*store_->SetPinned(KeysOf(0, 16), false), 1);
  Reopen(2 * kMiB);
  for (int i = 400; i < 420; ++i) Put(*store_, i, 200'000);
  EXPECT_FALSE(Has(*store_, 0, 15'000));
  EXPECT_TRUE(Has(*store_, 16, 15'000));
}

TEST_F(LocalStoreTest, PinsTakeAtMostAQuarter) {
  for (int i = 0; i < 6; ++i) Put(*store_, i, 100'000);
  const absl::Status refusal = store_->SetPinned(KeysOf(0, 6), true).status();
  EXPECT_TRUE(absl::IsFailedPrecondition(refusal));
  EXPECT_THAT(refusal.message(), HasSubstr("a quarter of the cache, which is 524288"));
  EXPECT_THAT(*store_->Select([](const auto& it) { return it.pinned; }), ElementsAre());
  EXPECT_EQ(*store_->SetPinned(KeysOf(0, 5), true), 5);
  EXPECT_EQ(*store_->SetPinned(KeysOf(0, 5), true), 0);

  EXPECT_TRUE(absl::IsOutOfRange(store_->Put(KeyOf(6), ValueOf(6, 600'000))));
  EXPECT_TRUE(Has(*store_, 5, 100'000));
  Put(*store_, 6, 540'000);
  // A lower limit does not take them either.
  Reopen(kSmallestStore);
  EXPECT_EQ(All().size(), 5);
  EXPECT_EQ(*store_->SetPinned(KeysOf(0, 5), false), 5);
  Put(*store_, 7, 100);
  EXPECT_LE(DiskUsage(folder_), kSmallestStore);
}

TEST_F(LocalStoreTest, EvictingFreesTheDiskAndLasts) {
  for (int i = 0; i < 60; ++i) Put(*store_, i, 20'000);
  ASSERT_GT(DiskUsage(folder_), 1'200'000);
  EXPECT_EQ(*store_->Evict(KeysOf(2, 70)), 58);
  EXPECT_LT(DiskUsage(folder_) - DiskUsage(folder_ / "ptxd-reserve"), 150'000);
  EXPECT_LT(DiskUsage(folder_ / "ptxd-reserve"), 150'000);
  EXPECT_EQ(store_->GetStats().evictions, 58);
  Put(*store_, 5, 20'000);
  Reopen(2 * kMiB);
  EXPECT_THAT(All(), ElementsAre(KeyOf(0), KeyOf(1), KeyOf(5)));
  EXPECT_TRUE(Has(*store_, 1, 20'000));
}

TEST_F(LocalStoreTest, ReadsRaceWithBothKindsOfEviction) {
  constexpr int kPinned = 8;
  const auto size_of = [](int i) -> size_t { return i % 2 == 0 ? 3000 : 25'000; };
  std::atomic<int> count = 0;
  for (; count < 8 * kPinned; ++count) {
    Put(*store_, count, size_of(count));
    if (count % 8 == 0) Pin(*store_, count);
  }
  std::atomic<int> found = 0;
  std::atomic<uint64_t> evicted = 0;
  {
    const auto read = [&](const std::stop_token& stop, int seed) {
      for (std::mt19937 random(seed); !stop.stop_requested(); std::this_thread::yield()) {
        const int any = random() % count;
        found += Has(*store_, any, size_of(any));
        const int pinned = random() % kPinned * 8;
        ASSERT_TRUE(Has(*store_, pinned, size_of(pinned)));
        ASSERT_TRUE(store_->Peek(KeyOf(pinned)).ok());
        ASSERT_EQ(store_->Describe(KeyOf(pinned))->label, LabelOf(pinned));
      }
    };
    const std::jthread first(read, 1);
    const std::jthread second(read, 2);
    const std::jthread evictor([&](const std::stop_token& stop) {
      for (int next = 100; !stop.stop_requested(); absl::SleepFor(absl::Milliseconds(1))) {
        if (count < next) continue;
        evicted += store_->Evict(KeysOf(next - 20, next - 10)).value();
        next += 40;
      }
    });
    for (; count < 400; ++count) Put(*store_, count, size_of(count));
  }
  EXPECT_GT(found, 0);
  EXPECT_GT(evicted, 0);
  EXPECT_GT(store_->GetStats().evictions, evicted);
  EXPECT_EQ(store_->GetStats().damaged, 0);
}

}  // namespace
}  // namespace ptxd::cache::numbered
