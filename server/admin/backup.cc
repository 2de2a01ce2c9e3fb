#include "server/admin/backup.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::server {
namespace {

constexpr std::string_view kMagic = "ptxd-backup ";
constexpr int kVersion = 1;
constexpr size_t kLongestFirstLine = 24;
constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kHeaderSize = 12;
// Above the longest item of the usage list, and the store's largest entry.
constexpr uint32_t kLongestMessage = 2 << 20;
constexpr uint32_t kLargestEntry = uint32_t{1} << 31;

// It has a checksum of its own, so that a damaged size is never acted on.
std::string Header(uint32_t message_size, uint32_t bytes_size) {
  wire::Writer sizes;
  sizes.Put(message_size);
  sizes.Put(bytes_size);
  const std::string start = std::move(sizes).Finish();
  wire::Writer crc;
  crc.Put(Crc32c(start));
  return start + std::move(crc).Finish();
}

cache::Key Chain(const cache::Key& previous, std::string_view header, std::string_view message,
                 std::string_view bytes) {
  cache::Sha256 hasher;
  for (const std::string_view part : {previous.view(), header, message, bytes}) hasher.Add(part);
  return hasher.Finish();
}

}  // namespace

BackupWriter::BackupWriter(Sink sink)
    : sink_(std::move(sink)), chunk_(absl::StrCat(kMagic, kVersion, "\n")) {}

absl::Status BackupWriter::Add(const v1::BackupRecord& record, std::string_view bytes) {
  const std::string message = record.SerializeAsString();
  const std::string header = Header(message.size(), bytes.size());
  chain_ = Chain(chain_, header, message, bytes);
  absl::Status status = Write(header + message);
  if (status.ok()) status = Write(bytes);
  return status.ok() ? Write(chain_.view()) : status;
}

absl::Status BackupWriter::Finish() {
  v1::BackupRecord record;
  record.mutable_end();
  const absl::Status status = Add(record);
  return status.ok() ? sink_(std::exchange(chunk_, {})) : status;
}

absl::Status BackupWriter::Write(std::string_view bytes) {
  while (chunk_.size() + bytes.size() > kChunkBytes) {
    const size_t room = kChunkBytes - chunk_.size();
    chunk_ += bytes.substr(0, room);
    bytes.remove_prefix(room);
    if (absl::Status status = sink_(std::exchange(chunk_, {})); !status.ok()) return status;
  }
  chunk_ += bytes;
  return absl::OkStatus();
}

absl::StatusOr<BackupReader::Item> BackupReader::Next() {
  if (offset_ == 0) {
    if (absl::Status status = ReadFormat(); !status.ok()) return status;
  }
  const auto damaged = [start = offset_] {
    return absl::DataLossError(absl::StrCat("the backup is damaged in the record at byte ", start));
  };
  const auto cut_short = [this] {
    return absl::DataLossError(absl::StrCat("the backup is cut short, at ", offset_, " bytes"));
  };
  const std::string header = Take(kHeaderSize);
  if (header.size() < kHeaderSize) return cut_short();
  wire::Reader sizes(header);
  const auto message_size = sizes.Get<uint32_t>();
  const auto bytes_size = sizes.Get<uint32_t>();
  if (header != Header(message_size, bytes_size) || message_size > kLongestMessage ||
      bytes_size > kLargestEntry) {
    return damaged();
  }
  const std::string message = Take(message_size);
  Item item{.bytes = Take(bytes_size)};
  const std::string digest = Take(cache::Key::kSize);
  if (digest.size() < cache::Key::kSize) return cut_short();
  chain_ = Chain(chain_, header, message, item.bytes);
  if (digest != chain_.view() || !item.record.ParseFromString(message) ||
      (item.record.has_entry() && item.record.entry().key().size() != cache::Key::kSize)) {
    return damaged();
  }
  if (item.record.has_end() && !Take(1).empty()) {
    return absl::DataLossError(
        absl::StrCat("the backup has more after its end, at byte ", offset_ - 1));
  }
  return item;
}

absl::Status BackupReader::ReadFormat() {
  std::string line;
  for (size_t i = 0; i < kLongestFirstLine && !line.ends_with('\n'); ++i) line += Take(1);
  if (line == absl::StrCat(kMagic, kVersion, "\n")) return absl::OkStatus();
  if (line.empty()) return absl::FailedPreconditionError("it is empty, and so no backup");
  std::string_view number = line;
  int version = 0;
  if (!absl::ConsumePrefix(&number, kMagic) || !absl::SimpleAtoi(number, &version) ||
      version <= kVersion) {
    return absl::FailedPreconditionError(
        "it does not start as a backup of ptxd does. If it is compressed, unpack it first");
  }
  return absl::FailedPreconditionError(
      absl::StrCat("the backup has format ", version, ", and this ptxd reads format ", kVersion));
}

std::string BackupReader::Take(uint64_t size) {
  std::string bytes;
  bytes.reserve(size);
  while (bytes.size() < size) {
    if (rest_.empty()) {
      if (!source_(chunk_)) break;
      rest_ = chunk_;
    }
    const size_t count = std::min(size - bytes.size(), rest_.size());
    bytes += rest_.substr(0, count);
    rest_.remove_prefix(count);
  }
  offset_ += bytes.size();
  return bytes;
}

}  // namespace ptxd::server
