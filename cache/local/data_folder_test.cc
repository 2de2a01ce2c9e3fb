// Whose a data folder is, who may read it, and what happens when it goes.
#include "cache/local/data_folder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <iterator>

#include "cache/local/test_entries.h"
#include "tests/support/process.h"

namespace ptxd::cache::numbered {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

int ModeOf(const fs::path& path) { return static_cast<int>(fs::status(path).permissions()); }

class DataFolderTest : public testing::Test {
 protected:
  DataFolderTest() {
    fs::create_directory(folder_);
    fs::permissions(folder_, fs::perms(0755));
  }

  test::TempDir temp_;
  const fs::path folder_ = temp_.path() / "store";
};

TEST_F(DataFolderTest, RefusesAFolderOfOthersAndLeavesItAsItIs) {
  for (const fs::path file : {"notes", ".profile", "usage", "outbox", "usage.new", "ptxd-1.0.tar",
                              "salvage/0/000001.log", "rocksdb/CURRENT"}) {
    fs::create_directories((folder_ / file).parent_path());
    test::WriteFile(folder_ / file, "mine");
    EXPECT_THAT(
        OpenRocksStore(folder_, kMiB).status().message(),
        HasSubstr(folder_.native() + " is not ptxd's: it holds '" + file.begin()->native()));
    EXPECT_EQ(test::ReadFile(folder_ / file), "mine");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 1);
    EXPECT_EQ(ModeOf(folder_), 0755);
    fs::remove_all(folder_ / *file.begin());
  }
  fs::create_directory(folder_ / "lost+found");
  Put(*Open(folder_, kMiB), 1, 10);
}

TEST_F(DataFolderTest, IsMadePrivateAtEachStart) {
  Put(*Open(folder_, kMiB), 1, 10);
  EXPECT_EQ(ModeOf(folder_), 0700);
  for (const fs::path& path : {folder_, folder_ / "rocksdb"})
    fs::permissions(path, fs::perms(0755));
  EXPECT_TRUE(Has(*Open(folder_, kMiB), 1, 10));
  EXPECT_EQ(ModeOf(folder_), 0700);
  EXPECT_EQ(ModeOf(folder_ / "rocksdb"), 0700);
}

TEST_F(DataFolderTest, AmongTheFilesOfOthersOnlyOursAreMadePrivate) {
  Put(*Open(folder_, kMiB), 1, 10);
  test::WriteFile(folder_ / "usage", "ptxd-usage 1\n");
  test::WriteFile(folder_ / "outbox", "a letter");
  for (const char* name : {".", "rocksdb", "usage", "outbox"}) {
    fs::permissions(folder_ / name, fs::perms(0755));
  }
  EXPECT_TRUE(Has(*Open(folder_, kMiB), 1, 10));
  for (const char* name : {".", "outbox"}) EXPECT_EQ(ModeOf(folder_ / name), 0755) << name;
  for (const char* name : {"rocksdb", "usage"}) EXPECT_EQ(ModeOf(folder_ / name), 0700) << name;
}

TEST_F(DataFolderTest, AReplacedFileKeepsItsMode) {
  ASSERT_TRUE(ReplaceFile(folder_ / "file", "one").ok());
  EXPECT_EQ(ModeOf(folder_ / "file"), 0600);
  fs::permissions(folder_ / "file", fs::perms(0640));
  ASSERT_TRUE(ReplaceFile(folder_ / "file", "two").ok());
  EXPECT_EQ(ModeOf(folder_ / "file"), 0640);
  EXPECT_EQ(test::ReadFile(folder_ / "file"), "two");
}

TEST_F(DataFolderTest, AStoreNeverWritesToTheFolderThatTookItsName) {
  auto first = Open(folder_, kMiB);
  Put(*first, 1, 10);
  fs::remove_all(folder_);
  auto second = Open(folder_, kMiB);
  Put(*second, 2, 10);
  EXPECT_FALSE(first->IsInPlace());
  for (const int number : {1, 3}) {
    EXPECT_THAT(first->Put(KeyOf(number), "x").message(), HasSubstr("in use by another ptxd"));
  }
  EXPECT_FALSE(first->Repair().ok());
  EXPECT_FALSE(ReplaceFile(first->folder() / "usage", "").ok());
  second.reset();
  first.reset();
  second = Open(folder_, kMiB);
  EXPECT_TRUE(Has(*second, 2, 10));
  EXPECT_EQ(second->GetStats().entries, 1);
}

TEST_F(DataFolderTest, AStoreStartsAfreshWhenItsFilesAreRemoved) {
  for (const fs::path& removed : {folder_, folder_ / "rocksdb"}) {
    auto store = Open(folder_, kMiB);
    Put(*store, 1, 10);
    fs::remove_all(removed);
    Put(*store, 2 + (removed == folder_), 10);
    EXPECT_THAT(OpenRocksStore(folder_, kMiB).status().message(), HasSubstr("in use"));
    EXPECT_TRUE(fs::equivalent(store->folder(), folder_));
    store.reset();
    EXPECT_TRUE(Has(*Open(folder_, kMiB), 2 + (removed == folder_), 10));
  }
}

}  // namespace
}  // namespace ptxd::cache::numbered
