#include "cache/local/direct_read.h"

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <rocksdb/db.h>
#include <rocksdb/utilities/debug.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace ptxd::cache {
namespace {

// RocksDB's kTypeBlobIndex, and its BlobIndex::Type::kBlob.
constexpr int kBlobIndex = 0x11;
constexpr uint64_t kInFile = 1;
constexpr size_t kLargestSpare = 16 << 20;

struct Buffer {
  size_t size;
  std::unique_ptr<char[]> bytes = std::make_unique_for_overwrite<char[]>(size);
};

// A value that comes into memory usually pushes one out, whose pages the next can have.
std::atomic<Buffer*> spare;

std::shared_ptr<Buffer> TakeBuffer(size_t size) {
  std::unique_ptr<Buffer> buffer(spare.exchange(nullptr));
  if (buffer == nullptr || buffer->size < size || buffer->size > size + size / 8) {
    buffer = std::make_unique<Buffer>(size);
  }
  return {buffer.release(),
          [](Buffer* used) { delete (used->size <= kLargestSpare ? spare.exchange(used) : used); }};
}

}  // namespace

std::optional<Blob> ReadDirectly(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family,
                                 std::string_view key) {
  std::vector<rocksdb::KeyVersion> versions;
  if (!rocksdb::GetAllKeyVersions(&db, family, rocksdb::Slice(key), {}, 1, &versions).ok() ||
      versions.empty() || versions[0].user_key != key || versions[0].type != kBlobIndex) {
    return std::nullopt;
  }
  const std::string& index = versions[0].value;
  google::protobuf::io::CodedInputStream fields(reinterpret_cast<const uint8_t*>(index.data()),
                                                index.size());
  uint64_t type = 0, number = 0, offset = 0, size = 0;
  for (uint64_t* field : {&type, &number, &offset, &size}) {
    if (!fields.ReadVarint64(field)) return std::nullopt;
  }
  if (type != kInFile) return std::nullopt;
  const std::shared_ptr<Buffer> buffer = TakeBuffer(size);
  const int file =
      open(absl::StrFormat("%s/%06d.blob", db.GetName(), number).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  const ssize_t count = pread(file, buffer->bytes.get(), size, offset);
  close(file);
  if (count != static_cast<ssize_t>(size)) return std::nullopt;
  return Blob(buffer, {buffer->bytes.get(), size});
}

}  // namespace ptxd::cache
