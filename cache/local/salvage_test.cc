// What a store keeps when its files are damaged.
#include "cache/local/salvage.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "cache/local/test_entries.h"
#include "tests/support/process.h"

namespace ptxd::cache::numbered {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLimit = 2 * kMiB;
constexpr int kCount = 30;
constexpr int kPinned = 1;
constexpr int kEvicted = 2;

// RocksDB checks the small ones too. One is too large for the log, and the last are only there.
size_t SizeOf(int number) { return number == 12 ? 300'000 : number % 2 == 0 ? 20'000 : 5000; }

void Flip(const fs::path& file, size_t offset, int bit = 0) {
  std::fstream stream(file);
  const char byte = static_cast<char>(stream.seekg(offset).get() ^ (1 << bit));
  stream.seekp(offset).put(byte);
}

class SalvageTest : public testing::Test {
 protected:
  // The files are as a kill would leave them.
  SalvageTest() {
    const auto store = Open(folder_, kLimit);
    for (int i = 0; i < kCount; ++i) {
      Put(*store, i, SizeOf(i));
      if (i == kPinned) Pin(*store, i);
      if (i == kEvicted) EXPECT_EQ(*store->Evict({{KeyOf(i)}}), 1);
    }
    fs::copy(folder_, sound_, fs::copy_options::recursive);
  }

  void Reset() {
    fs::remove_all(folder_);
    fs::copy(sound_, folder_, fs::copy_options::recursive);
  }

  // The paths that they have after Reset, in the order in which they were made.
  std::vector<fs::path> Files(std::string_view part_of_name = "") const {
    std::vector<fs::path> files;
    for (const auto& file : fs::recursive_directory_iterator(sound_)) {
      if (file.is_regular_file() && file.file_size() > 0 &&
          file.path().filename().string().find(part_of_name) != std::string::npos) {
        files.push_back(folder_ / file.path().lexically_relative(sound_));
      }
    }
    std::ranges::sort(files);
    return files;
  }

  // Of the entries that were not evicted.
  static int CountLost(Store& store) {
    int lost = 0;
    for (int i = 0; i < kCount; ++i) lost += !Has(store, i, SizeOf(i)) && i != kEvicted;
    return lost;
  }

  // How many entries have a part of their bytes in the range, or their framing.
  static int CountIn(const std::string& file, size_t begin, size_t end) {
    int count = 0;
    for (int i = 0; i < kCount; ++i) {
      const size_t at = file.rfind(ValueOf(i, 16));
      count += at != std::string::npos && at < end + 400 && at + SizeOf(i) + 16 > begin;
    }
    return count;
  }

  static void ExpectAllAsItWas(LocalStore& store) {
    EXPECT_EQ(CountLost(store), 0);
    EXPECT_EQ(store.GetStats().entries, kCount - 1);
    EXPECT_EQ(store.GetStats().damaged, 0);
    EXPECT_THAT(*store.Select([](const auto& it) { return it.pinned; }),
                testing::ElementsAre(KeyOf(kPinned)));
    for (const int i : {0, 12, kCount - 1}) {
      EXPECT_EQ(store.Describe(KeyOf(i)).value_or(Description()).label, LabelOf(i));
    }
  }

  test::TempDir temp_;
  const fs::path folder_ = temp_.path() / "store";
  const fs::path sound_ = temp_.path() / "sound";
};

// PTXD_DAMAGE_ROUNDS asks for more places in each file.
TEST_F(SalvageTest, LosesOnlyTheEntriesInTheDamagedBytesOfAnyFile) {
  const char* setting = std::getenv("PTXD_DAMAGE_ROUNDS");
  std::mt19937 random(1);
  for (int round = 0; round < 2 * (setting != nullptr ? std::stoi(setting) : 1); ++round) {
    for (const fs::path& file : Files()) {
      Reset();
      const std::string bytes = test::ReadFile(file);
      const bool cut = round % 2 == 1;
      size_t begin = random() % bytes.size();
      size_t end = cut ? bytes.size() : begin + 1;
      SCOPED_TRACE(file.string() + (cut ? " cut at " : " changed at ") + std::to_string(begin));
      cut ? fs::resize_file(file, begin) : Flip(file, begin, random() % 8);
      const bool is_log = file.extension() == ".log";
      // The rest of the log's block goes too.
      if (is_log) end = (end | 0x7fff) + 1;

      const auto store = OpenRocksStore(folder_, kLimit);
      ASSERT_TRUE(store.ok()) << store.status();
      const int lost = CountLost(**store);
      EXPECT_LE(lost, CountIn(bytes, begin, end));
      if (!is_log) EXPECT_EQ((*store)->GetStats().damaged, lost);
      for (int i = 0; i < kCount; ++i) Put(**store, i, SizeOf(i));
      EXPECT_EQ(CountLost(**store), 0);
      EXPECT_FALSE(*(*store)->Repair());
    }
  }
}

TEST_F(SalvageTest, CountsDamageToTheLog) {
  Reset();
  Flip(Files(".log").back(), 1000);
  const auto store = Open(folder_, kLimit);
  EXPECT_GT(CountLost(*store), 0);
  EXPECT_GT(store->GetStats().damaged, 0);
  EXPECT_TRUE(Has(*store, kCount - 1, SizeOf(kCount - 1)));
}

// RocksDB takes most of these for the end that a crash leaves.
TEST_F(SalvageTest, KeepsAllWhenTheManifestIsCutOrCurrentIsGone) {
  const fs::path manifest = Files("MANIFEST").back();
  for (const int missing : {1, 100, 400}) {
    Reset();
    fs::resize_file(manifest, fs::file_size(manifest) - missing);
    ExpectAllAsItWas(*Open(folder_, kLimit));
  }
  Reset();
  fs::remove(folder_ / "rocksdb/CURRENT");
  ExpectAllAsItWas(*Open(folder_, kLimit));
  EXPECT_FALSE(fs::exists(folder_ / "ptxd-salvage"));
}

TEST_F(SalvageTest, KeepsTheValuesWhenAllElseIsGone) {
  Reset();
  for (const fs::path& file : Files()) {
    if (file.extension() != ".blob" && file.extension() != ".log") fs::resize_file(file, 0);
  }
  EXPECT_EQ(CountLost(*Open(folder_, kLimit)), 0);
}

TEST_F(SalvageTest, PinsOutliveTheLossOfAnyFileButThatOfTheValue) {
  Reset();
  // Its value is in a blob file, and the pin is in the log alone.
  constexpr int kPinnedLast = 3;
  {
    const auto store = Open(folder_, kLimit);
    Pin(*store, kPinnedLast);
    fs::remove_all(sound_);
    fs::copy(folder_, sound_, fs::copy_options::recursive);
  }
  for (const fs::path& file : Files()) {
    if (file.extension() == ".blob") continue;
    Reset();
    fs::remove(file);
    EXPECT_THAT(*Open(folder_, kLimit)->Select([](const auto& it) { return it.pinned; }),
                testing::UnorderedElementsAre(KeyOf(kPinned), KeyOf(kPinnedLast)))
        << file;
  }
}

TEST_F(SalvageTest, LeavesTheFilesOfOthers) {
  Reset();
  const std::vector<fs::path> theirs = {"salvage/beach.jpg", "salvage/2024/000001.log",
                                        "salvage/0/notes", "ptxd-salvage/0/notes.log"};
  for (const fs::path& file : theirs) {
    fs::create_directories((folder_ / file).parent_path());
    test::WriteFile(folder_ / file, "mine");
  }
  test::WriteFile(folder_ / "rocksdb/README", "mine");
  fs::remove(folder_ / "rocksdb/CURRENT");
  for (int run = 0; run < 2; ++run) ExpectAllAsItWas(*Open(folder_, kLimit));
  for (const fs::path& file : theirs) EXPECT_EQ(test::ReadFile(folder_ / file), "mine");
  EXPECT_EQ(test::ReadFile(folder_ / "ptxd-salvage/1/README"), "mine");
}

TEST_F(SalvageTest, FinishesWhatAnEarlierReleaseBegan) {
  Reset();
  fs::create_directory(folder_ / "salvage");
  fs::rename(folder_ / "rocksdb", folder_ / "salvage/0");
  fs::remove(folder_ / "ptxd-pins");
  ExpectAllAsItWas(*Open(folder_, kLimit));
  EXPECT_FALSE(fs::exists(folder_ / "salvage"));
}

TEST_F(SalvageTest, ReadsOnPastADamagedRecordOfABlobFile) {
  Reset();
  const fs::path file = Files(".blob")[1];
  // The file's header, and the size of its first value.
  Flip(file, 0);
  Flip(file, 39);
  ExpectAllAsItWas(*Open(folder_, kLimit));
}

TEST_F(SalvageTest, MendsDamageThatComesWhileItIsOpen) {
  for (const bool on_request : {false, true}) {
    Reset();
    const auto store = Open(folder_, kLimit);
    const fs::path file = Files(".blob")[1];
    const std::string bytes = test::ReadFile(file);
    fs::resize_file(file, bytes.size() - 100);
    if (on_request) {
      EXPECT_TRUE(*store->Repair());
    } else {
      EXPECT_GT(CountLost(*store), 0);
      Put(*store, kCount, 10);
    }
    EXPECT_EQ(CountLost(*store), 1);
    EXPECT_EQ(store->GetStats().damaged, 1);
    EXPECT_TRUE(store->Describe(KeyOf(kPinned))->pinned);
  }
}

TEST_F(SalvageTest, StaysWithinTheLimit) {
  {
    const auto store = Open(folder_, kLimit);
    for (int i = kCount; i < 150; ++i) Put(*store, i, i == 140 ? 800'000 : 15'000);
  }
  const uint64_t entries = Open(folder_, kLimit)->GetStats().entries;
  fs::remove(folder_ / "rocksdb/CURRENT");
  std::atomic<uint64_t> peak = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    // A file that moves during one measurement may count twice.
    for (; !stop.stop_requested(); usleep(200)) {
      peak = std::max(peak.load(), std::min(DiskUsage(folder_), DiskUsage(folder_)));
    }
  });
  EXPECT_EQ(Open(folder_, kLimit)->GetStats().entries, entries);
  EXPECT_LE(peak, kLimit);
  EXPECT_GT(peak, kLimit / 2);
}

// The process that the next test kills.
TEST(SalvageKillTest, DISABLED_OpenUntilKilled) {
  const auto store = Open(std::getenv("FOLDER"), kLimit);
  pause();
}

TEST_F(SalvageTest, GoesOnAfterAKill) {
  // Each kill comes just as one of the old files goes, or a little later. The large entry is on no
  // disk for a moment.
  for (const fs::path& file : {Files(".log").back(), Files(".sst")[0], Files(".blob")[0]}) {
    Reset();
    fs::remove(folder_ / "rocksdb/CURRENT");
    const fs::path link = temp_.path() / file.filename();
    fs::create_hard_link(file, link);
    test::Process opener(
        {"/proc/self/exe", "--gtest_also_run_disabled_tests", "--gtest_filter=SalvageKillTest.*"},
        {{"FOLDER", folder_}});
    while (opener.IsRunning() && fs::hard_link_count(link) > 1) usleep(50);
    opener.Signal(SIGKILL);
    opener.Wait();
    const auto store = Open(folder_, kLimit);
    Put(*store, 12, SizeOf(12));
    EXPECT_EQ(CountLost(*store), 0) << file;
    EXPECT_TRUE(store->Describe(KeyOf(kPinned))->pinned);
  }
}

}  // namespace
}  // namespace ptxd::cache::numbered
