#include "cache/local/blob_file.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::cache {
namespace {

constexpr uint32_t kMagic = 0x00248f37;
constexpr uint32_t kVersion = 1;
constexpr size_t kHeaderSize = 30;
constexpr size_t kFooterSize = 32;
constexpr size_t kRecordHeaderSize = 32;
// The sizes of the key and the value, and a time of expiry.
constexpr size_t kRecordFieldsSize = 24;

// Whether the first `size` bytes are followed by their CRC-32C, masked as RocksDB stores it.
bool HasChecksum(std::string_view bytes, size_t size) {
  const uint32_t masked = std::rotr(Crc32c(bytes.substr(0, size)), 15) + 0xa282ead8;
  return wire::Reader(bytes.substr(size)).Get<uint32_t>() == masked;
}

}  // namespace

BlobFile::BlobFile(const std::filesystem::path& path, size_t key_size)
    : file_(path, std::ios::binary | std::ios::ate),
      key_size_(key_size),
      size_(std::max<std::streamoff>(file_.tellg(), 0)),
      offset_(kHeaderSize) {}

bool BlobFile::HasSoundEnds(uint32_t column_family) {
  if (size_ < kHeaderSize + kFooterSize) return false;
  wire::Writer fields;
  for (const uint32_t field : {kMagic, kVersion, column_family}) fields.Put(field);
  // No compression and no expiry.
  std::string header = std::move(fields).Finish();
  header.resize(kHeaderSize);
  return ReadAt(0, kHeaderSize) == header &&
         HasChecksum(ReadAt(size_ - kFooterSize, kFooterSize).value_or(header),
                     kFooterSize - sizeof(uint32_t));
}

std::optional<BlobFile::Record> BlobFile::NextRecord() {
  const auto start = NextValue(kRecordHeaderSize + key_size_);
  if (!start) return std::nullopt;
  Record record{.key = start->substr(kRecordHeaderSize)};
  wire::Reader in(*start);
  if (in.Get<uint64_t>() == key_size_ && HasChecksum(*start, kRecordFieldsSize)) {
    record.value_size = in.Get<uint64_t>();
  }
  return record;
}

std::optional<std::string> BlobFile::NextValue(uint64_t size) {
  return ReadAt(std::exchange(offset_, offset_ + size), size);
}

std::optional<std::string> BlobFile::ReadAt(uint64_t offset, uint64_t size) {
  if (offset > size_ || size > size_ - offset) return std::nullopt;
  std::string bytes(size, '\0');
  file_.clear();
  file_.seekg(static_cast<std::streamoff>(offset));
  file_.read(bytes.data(), static_cast<std::streamsize>(size));
  return bytes;
}

}  // namespace ptxd::cache
