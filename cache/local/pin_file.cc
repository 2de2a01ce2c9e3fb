#include "cache/local/pin_file.h"

#include <string>
#include <string_view>

#include "cache/files.h"
#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::cache {
namespace {

constexpr std::string_view kFormat = "ptxd-pins 1\n";

std::string Record(const Key& key) {
  wire::Writer crc;
  crc.Put(Crc32c(key.view()));
  return std::string(key.view()) + std::move(crc).Finish();
}

}  // namespace

absl::Status PinFile::Load() {
  const auto file = ReadFile(path_);
  if (!file.ok() && !absl::IsNotFound(file.status())) return file.status();
  const std::string_view bytes = file.ok() ? *file : kFormat;
  keys_.clear();
  for (size_t at = kFormat.size(); at + kRecordSize <= bytes.size(); at += kRecordSize) {
    const Key key = *Key::FromBytes(bytes.substr(at, Key::kSize));
    if (bytes.substr(at, kRecordSize) == Record(key)) keys_.insert(key);
  }
  is_saved_ =
      bytes.starts_with(kFormat) && bytes.size() == kFormat.size() + keys_.size() * kRecordSize;
  return absl::OkStatus();
}

// It appends, since a restore pins one entry at a time.
absl::Status PinFile::Add(std::span<const Key> keys) {
  std::string records;
  for (const Key& key : keys) {
    if (keys_.insert(key).second) records += Record(key);
  }
  if (is_saved_ && !records.empty()) is_saved_ = AppendToFile(path_, records).ok();
  return Save();
}

absl::Status PinFile::Remove(std::span<const Key> keys) {
  for (const Key& key : keys) is_saved_ &= keys_.erase(key) == 0;
  return Save();
}

absl::Status PinFile::Replace(Keys keys) {
  is_saved_ &= keys == keys_;
  keys_ = std::move(keys);
  return Save();
}

absl::Status PinFile::Save() {
  if (is_saved_) return absl::OkStatus();
  std::string bytes(kFormat);
  for (const Key& key : keys_) bytes += Record(key);
  absl::Status status = ReplaceFile(path_, bytes);
  is_saved_ = status.ok();
  return status;
}

}  // namespace ptxd::cache
