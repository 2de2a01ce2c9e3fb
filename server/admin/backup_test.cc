#include "server/admin/backup.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace ptxd::server {
namespace {

using testing::HasSubstr;

std::string Write(const std::vector<std::string>& entries) {
  std::string backup;
  BackupWriter writer([&](const std::string& chunk) {
    EXPECT_LE(chunk.size(), 1 << 20);
    backup += chunk;
    return absl::OkStatus();
  });
  for (const std::string& bytes : entries) {
    v1::BackupRecord record;
    record.mutable_entry()->set_key(cache::MakeKey({bytes}).view());
    EXPECT_TRUE(writer.Add(record, bytes).ok());
  }
  EXPECT_TRUE(writer.Finish().ok());
  return backup;
}

absl::StatusOr<std::vector<std::string>> Read(std::string_view backup, size_t chunk_size = 7) {
  BackupReader reader([&](std::string& chunk) {
    chunk = backup.substr(0, chunk_size);
    backup.remove_prefix(chunk.size());
    return !chunk.empty();
  });
  for (std::vector<std::string> entries;;) {
    const auto item = reader.Next();
    if (!item.ok()) return item.status();
    if (item->record.has_end()) return entries;
    EXPECT_EQ(item->record.entry().key(), cache::MakeKey({item->bytes}).view());
    entries.push_back(item->bytes);
  }
}

TEST(BackupFormatTest, KeepsEntriesOfAnySize) {
  const std::vector<std::string> entries = {"", "a", std::string(3 << 20, 'b')};
  EXPECT_TRUE(Read(Write(entries), 100'000).value() == entries);
  EXPECT_TRUE(Read(Write({}))->empty());
}

TEST(BackupFormatTest, RefusesEveryChangedBitAndEveryCut) {
  const std::string backup = Write({"first", "second"});
  const size_t start = backup.find('\n') + 1;
  for (size_t at = 0; at < backup.size(); ++at) {
    const absl::Status cut = Read(backup.substr(0, at)).status();
    EXPECT_FALSE(cut.ok()) << at;
    if (at >= start) EXPECT_THAT(cut.message(), HasSubstr("cut short"));
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = backup;
      changed[at] ^= 1 << bit;
      const absl::Status status = Read(changed).status();
      EXPECT_FALSE(status.ok()) << at;
      if (at >= start) EXPECT_THAT(status.message(), HasSubstr("damaged"));
    }
  }
}

TEST(BackupFormatTest, RefusesAMissingRecordAnAdditionAndALaterFormat) {
  const std::string backup = Write({"one", "two"});
  const size_t start = backup.find('\n') + 1;
  const size_t record = backup.find("two") - backup.find("one");
  EXPECT_THAT(Read(std::string(backup).erase(start, record)).status().message(),
              HasSubstr("damaged"));
  EXPECT_THAT(Read(backup + backup).status().message(), HasSubstr("more after its end"));
  EXPECT_THAT(Read("ptxd-backup 2\n").status().message(), HasSubstr("has format 2"));
}

}  // namespace
}  // namespace ptxd::server
