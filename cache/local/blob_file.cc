#include "cache/local/blob_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <bit>
#include <cerrno>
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

BlobFile::BlobFile(std::filesystem::path path, size_t key_size)
    : path_(std::move(path)), key_size_(key_size), offset_(kHeaderSize) {
  file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (file_ ? fstat(file_.get(), &info) != 0 : errno != ENOENT) status_ = FileError("read", path_);
  size_ = info.st_size;
}

bool BlobFile::HasSoundEnds(uint32_t column_family) {
  if (size_ < kHeaderSize + kFooterSize) return false;
  wire::Writer fields;
  for (const uint32_t field : {kMagic, kVersion, column_family}) fields.Put(field);
  // No compression and no expiry.
  std::string header = std::move(fields).Finish();
  header.resize(kHeaderSize);
  return Read(0, kHeaderSize) == header &&
         HasChecksum(Read(size_ - kFooterSize, kFooterSize).value_or(header),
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
  return Read(std::exchange(offset_, offset_ + size), size);
}

void BlobFile::PunchOut(absl::FunctionRef<bool(std::string_view key)> unwanted) {
  const Descriptor file(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  const auto punch = [&](uint64_t begin, uint64_t end) {
    fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(begin),
              static_cast<off_t>(end - begin));
  };
  // A record's header leads to the next, so only those after the last wanted value may go too.
  uint64_t end_of_wanted = offset_;
  while (const auto record = NextRecord()) {
    if (!record->value_size || *record->value_size > size_ - offset_) return;
    const uint64_t begin = std::exchange(offset_, offset_ + *record->value_size);
    unwanted(record->key) ? punch(begin, offset_) : void(end_of_wanted = offset_);
  }
  if (status_.ok() && end_of_wanted + kFooterSize < size_) {
    punch(end_of_wanted, size_ - kFooterSize);
  }
}

std::optional<std::string> BlobFile::Read(uint64_t offset, uint64_t size) {
  if (!status_.ok() || offset > size_ || size > size_ - offset) return std::nullopt;
  auto bytes = ReadAt(file_, path_, offset, size);
  status_ = bytes.status();
  return bytes.ok() && bytes->size() == size ? std::optional(*std::move(bytes)) : std::nullopt;
}

}  // namespace ptxd::cache
