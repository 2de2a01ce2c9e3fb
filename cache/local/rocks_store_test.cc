#include "cache/local/rocks_store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <random>
#include <string>
#include <thread>

#include "cache/local/data_folder.h"
#include "cache/local/test_entries.h"
#include "tests/support/process.h"

namespace ptxd::cache::numbered {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class RocksStoreTest : public testing::Test {
 protected:
  // Flips a bit in the middle of the largest file of a kind.
  void Damage(const std::string& extension) {
    fs::path largest;
    for (const auto& file : fs::directory_iterator(folder_ / "rocksdb")) {
      if (file.path().extension() != extension) continue;
      if (largest.empty() || file.file_size() > fs::file_size(largest)) largest = file.path();
    }
    std::string bytes = test::ReadFile(largest);
    bytes[bytes.size() / 2] ^= 1;
    test::WriteFile(largest, bytes);
  }

  test::TempDir temp_;
  const fs::path folder_ = temp_.path() / "store";
};

TEST_F(RocksStoreTest, KeepsEntriesOfAnySize) {
  const std::vector<size_t> sizes = {0, 1, 5000, 3 * kMiB};
  auto store = Open(folder_, 64 * kMiB);
  for (const size_t size : sizes) Put(*store, size, size);
  Put(*store, 1, 1);
  const auto held = store->Get(KeyOf(3 * kMiB));
  store.reset();
  EXPECT_TRUE(held->view() == ValueOf(3 * kMiB, 3 * kMiB));

  store = Open(folder_, 64 * kMiB);
  for (const size_t size : sizes) EXPECT_TRUE(Has(*store, size, size));
  EXPECT_FALSE(Has(*store, 2, 0));
  EXPECT_EQ(store->GetStats().entries, 4);
  EXPECT_EQ(store->GetStats().bytes, 5001 + 3 * kMiB);
}

TEST_F(RocksStoreTest, AnEntryTooLargeEvictsNothing) {
  const auto store = Open(folder_, kMiB);
  Put(*store, 1, 100);
  EXPECT_TRUE(absl::IsOutOfRange(store->Put(KeyOf(2), ValueOf(2, kMiB / 2 + 1))));
  EXPECT_TRUE(Has(*store, 1, 100));
  Put(*store, 3, kMiB / 2);
}

TEST_F(RocksStoreTest, EvictsInOrderOfUseAcrossARestart) {
  constexpr int kCount = 60;
  constexpr size_t kSize = 20'000;
  auto store = Open(folder_, 2 * kMiB);
  std::vector<int> order;
  for (int i = 0; i < kCount; ++i) Put(*store, order.emplace_back(i), kSize);
  std::ranges::shuffle(order, std::mt19937(1));
  for (const int i : order) ASSERT_TRUE(Has(*store, i, kSize));
  store.reset();

  store = Open(folder_, 2 * kMiB);
  for (int i = kCount; store->GetStats().evictions < 20; ++i) Put(*store, i, kSize);
  const uint64_t evictions = store->GetStats().evictions;
  store.reset();

  store = Open(folder_, 4 * kMiB);
  for (size_t i = 0; i < order.size(); ++i)
    EXPECT_EQ(Has(*store, order[i], kSize), i >= evictions) << i;
}

TEST_F(RocksStoreTest, ShrinksToALowerLimit) {
  auto store = Open(folder_, 64 * kMiB);
  for (int i = 0; i < 100; ++i) Put(*store, i, 50'000);
  store.reset();
  store = Open(folder_, kMiB);
  EXPECT_LE(DiskUsage(folder_), kMiB);
  EXPECT_TRUE(Has(*store, 99, 50'000));
}

struct Load {
  uint64_t max_bytes;
  size_t largest_entry;
};

class BoundTest : public RocksStoreTest, public testing::WithParamInterface<Load> {};

TEST_P(BoundTest, TheFolderNeverPassesTheLimit) {
  const Load load = GetParam();
  const auto size_of = [&](int i) {
    return std::mt19937(i)() % (i < 4 ? 2000 : load.largest_entry);
  };
  const auto store = Open(folder_, load.max_bytes);
  std::atomic<int> count = 0;
  std::atomic<uint64_t> peak = 0;
  {
    // Reads at random, so that eviction leaves holes and entries move under the reader.
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (std::mt19937 random(2); !stop.stop_requested(); usleep(500)) {
        peak = std::max(peak.load(), DiskUsage(folder_));
        const int i = random() % (count + 1);
        Has(*store, i, size_of(i));
        // Or the reads during one slow write would make it the oldest.
        store->Touch(KeyOf(0));
      }
    });
    for (uint64_t written = 0; written < 2 * load.max_bytes; ++count) {
      Put(*store, count, size_of(count));
      written += size_of(count) + 200;
      ASSERT_LE(DiskUsage(folder_), load.max_bytes);
      ASSERT_TRUE(Has(*store, 0, size_of(0))) << "the entry in constant use is gone at " << count;
    }
  }
  EXPECT_LE(peak, load.max_bytes);
  EXPECT_GT(peak, load.max_bytes / 2);
  EXPECT_GT(store->GetStats().evictions, 0);
}

INSTANTIATE_TEST_SUITE_P(Loads, BoundTest,
                         testing::Values(Load{kSmallestStore, 8000}, Load{kMiB / 2, 300},
                                         Load{4 * kMiB, 40'000}, Load{16 * kMiB, 2 * kMiB}));

// The parameter is the size of a value. RocksDB checks small ones too, and large ones not.
class DamageTest : public RocksStoreTest, public testing::WithParamInterface<size_t> {};

TEST_P(DamageTest, DropsADamagedValueAndKeepsTheRest) {
  auto store = Open(folder_, 64 * kMiB);
  for (int i = 0; i < 9; ++i) Put(*store, i, GetParam());
  // Closing moves the log's values to a blob file.
  store.reset();
  Damage(".blob");

  store = Open(folder_, 64 * kMiB);
  int sound = 0;
  for (int i = 0; i < 9; ++i) sound += Has(*store, i, GetParam());
  EXPECT_EQ(sound, 8);
  EXPECT_EQ(store->GetStats().entries, 8);
  EXPECT_EQ(store->GetStats().damaged, 1);
  for (int i = 0; i < 9; ++i) Put(*store, i, GetParam());
  for (int i = 0; i < 9; ++i) EXPECT_TRUE(Has(*store, i, GetParam()));
}

INSTANTIATE_TEST_SUITE_P(Sizes, DamageTest, testing::Values(5000, 20'000));

TEST_F(RocksStoreTest, RefusesAFolderInUseOrOfANewerFormat) {
  auto store = Open(folder_, kMiB);
  Put(*store, 1, 10);
  EXPECT_THAT(OpenRocksStore(folder_, kMiB).status().message(), HasSubstr("in use"));
  store.reset();
  test::WriteFile(folder_ / "ptxd-format", "3\nformat 3\n");
  EXPECT_THAT(OpenRocksStore(folder_, kMiB).status().message(), HasSubstr("has format 3"));
  // A changed bit.
  test::WriteFile(folder_ / "ptxd-format", "3\nformat 2\n");
  EXPECT_TRUE(Has(*Open(folder_, kMiB), 1, 10));
}

// A fixture is never made again: it stands for the folders that a release has left with users.
class FixtureTest : public RocksStoreTest {
 protected:
  void Unpack(const std::string& name) {
    ASSERT_EQ(
        test::RunProgram({"tar", "xzf", "cache/local/testdata/" + name, "-C", temp_.path()}).status,
        0);
  }
};

TEST_F(FixtureTest, OpensFormat1) {
  Unpack("format1.tar.gz");
  auto store = Open(folder_, kMiB);
  EXPECT_EQ(store->Describe(KeyOf(0))->label, "");
  EXPECT_FALSE(store->Describe(KeyOf(0))->last_used);
  Pin(*store, 1);
  Put(*store, 3, 100);
  store.reset();
  EXPECT_EQ(test::ReadFile(folder_ / "ptxd-format"), "2\nformat 2\n");

  store = Open(folder_, kMiB);
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(Has(*store, i, 100));
  EXPECT_EQ(store->GetStats().entries, 4);
  EXPECT_TRUE(store->Describe(KeyOf(1))->pinned);
}

TEST_F(FixtureTest, SalvagesFormat1) {
  Unpack("format1.tar.gz");
  fs::remove(folder_ / "rocksdb/MANIFEST-000012");
  const auto store = Open(folder_, kMiB);
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Has(*store, i, 100));
}

TEST_F(FixtureTest, ReadsFormat1OnAFullDisk) {
  Unpack("format1.tar.gz");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit none{0, limit.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  const auto store = OpenRocksStore(folder_, kMiB);
  setrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, handler);
  ASSERT_TRUE(store.ok()) << store.status();
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(Has(**store, i, 100));
  EXPECT_EQ((*store)->Describe(KeyOf(0))->size, 100);
  Put(**store, 3, 100);
  EXPECT_EQ((*store)->GetStats().entries, 4);
}

// Entries 0 and 1 are in a blob file, and 2 and its pin in the log.
TEST_F(FixtureTest, OpensFormat2) {
  Unpack("format2.tar.gz");
  const auto store = Open(folder_, kMiB);
  EXPECT_EQ(store->GetStats().entries, 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(Has(*store, i, 100));
    const Description entry = store->Describe(KeyOf(i)).value();
    EXPECT_EQ(entry.label, LabelOf(i));
    EXPECT_EQ(entry.pinned, i > 0);
    EXPECT_TRUE(entry.last_used);
  }
}

}  // namespace
}  // namespace ptxd::cache::numbered
