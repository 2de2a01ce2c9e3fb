#include "cache/segments.h"

#include <rocksdb/advanced_cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <string>
#include <utility>
#include <vector>

#include "cache/checksum.h"
#include "proto/wire.h"

namespace ptxd::cache {
namespace {

constexpr size_t kMemoryBytes = size_t{32} << 20;
constexpr uint8_t kValueVersion = 1;
constexpr size_t kValueHeaderSize = 5;
constexpr size_t kPrefixSize = 4;
// From this size, a value has only our checksum verified. RocksDB's own is many times slower.
constexpr uint32_t kLeastToCheckAlone = 16 << 10;

// RocksDB's log file would take space that nothing bounds, and its errors reach us as statuses.
struct SilentLogger : rocksdb::Logger {
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const bool damaged = status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound();
  return {damaged ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal, status.ToString()};
}

// Big-endian, so that segments sort in the order they were written.
std::string Prefix(uint32_t segment) {
  return {static_cast<char>(segment >> 24), static_cast<char>(segment >> 16),
          static_cast<char>(segment >> 8), static_cast<char>(segment)};
}

std::string Address(const Entry& entry) { return Prefix(entry.segment).append(entry.key.view()); }

// The checksum covers the key, so that a sound value in the wrong place fails it too.
std::string ValueHeader(const Key& key, std::string_view bytes) {
  wire::Writer header;
  header.Put(kValueVersion);
  header.Put(ExtendCrc32c(ExtendCrc32c(0, key.view()), bytes));
  return std::move(header).Finish();
}

// Values share RocksDB's block cache, but bypass its own lookup, which would take a tenth of a
// small hit's time.
void Remember(rocksdb::Cache& memory, const std::string& address, const Blob& value) {
  static const rocksdb::Cache::CacheItemHelper kHelper(
      rocksdb::CacheEntryRole::kBlobValue,
      [](void* blob, rocksdb::MemoryAllocator*) { delete static_cast<Blob*>(blob); });
  constexpr size_t kOwnersSize = 256;
  if (value.view().size() > kMemoryBytes / 2) return;
  memory.Insert(address, new Blob(value), &kHelper, value.view().size() + kOwnersSize)
      .PermitUncheckedError();
}

std::optional<Blob> Recall(rocksdb::Cache& memory, const std::string& address) {
  rocksdb::Cache::Handle* handle = memory.Lookup(address);
  if (handle == nullptr) return std::nullopt;
  Blob value = *static_cast<Blob*>(memory.Value(handle));
  memory.Release(handle);
  return value;
}

std::optional<Row> DecodeRow(std::string_view address, std::string_view value) {
  if (address.size() != kPrefixSize + Key::kSize) return std::nullopt;
  Row row{.entry = {.key = *Key::FromBytes(address.substr(kPrefixSize))}};
  for (const unsigned char byte : address.substr(0, kPrefixSize)) {
    row.entry.segment = row.entry.segment << 8 | byte;
  }
  wire::Reader in(value);
  row.entry.size = in.Get<uint32_t>();
  row.stamp = in.Get<uint64_t>();
  return in.ok() ? std::optional(row) : std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Segments>> Segments::Open(const std::filesystem::path& folder,
                                                         uint64_t segment_size) {
  std::unique_ptr<Segments> segments(new Segments);
  segments->memory_ = rocksdb::NewLRUCache(kMemoryBytes, /*num_shard_bits=*/0);

  rocksdb::DBOptions options;
  options.create_if_missing = true;
  options.create_missing_column_families = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.db_host_id.clear();
  options.allow_fallocate = false;
  options.max_manifest_file_size = segment_size / 4;
  options.max_manifest_space_amp_pct = 100;
  options.max_total_wal_size = size_t{64} << 20;
  options.max_open_files = 512;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  rocksdb::BlockBasedTableOptions table;
  table.block_cache = segments->memory_;
  rocksdb::ColumnFamilyOptions rows;
  rows.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  rows.compression = rocksdb::kNoCompression;
  rows.target_file_size_base = segment_size;
  rows.num_levels = 2;
  rows.level0_file_num_compaction_trigger = 3;
  rocksdb::ColumnFamilyOptions values = rows;
  rows.write_buffer_size = size_t{8} << 20;
  // Each flush goes on to the last level, where a deletion meets its values and their file goes.
  values.level0_file_num_compaction_trigger = 1;
  values.enable_blob_files = true;

  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  const rocksdb::Status status = rocksdb::DB::Open(
      options, folder, {{rocksdb::kDefaultColumnFamilyName, rows}, {"values", values}}, &handles,
      &segments->db_);
  if (!status.ok()) return Convert(status);
  segments->rows_.reset(handles[0]);
  segments->values_.reset(handles[1]);
  return segments;
}

Segments::~Segments() = default;

std::optional<Blob> Segments::Read(const Entry& entry) const {
  const std::string address = Address(entry);
  std::optional<Blob> value = Recall(*memory_, address);
  if (!value) {
    value = Fetch(address, entry.size);
    if (!value) return std::nullopt;
    Remember(*memory_, address, *value);
  }
  const std::string_view whole = value->view();
  Blob bytes = value->From(std::min(kValueHeaderSize, whole.size()));
  if (whole.starts_with(ValueHeader(entry.key, bytes.view()))) return bytes;
  memory_->Erase(address);
  return std::nullopt;
}

std::optional<Blob> Segments::Fetch(const std::string& address, uint32_t size) const {
  rocksdb::ReadOptions options;
  if (size >= kLeastToCheckAlone) {
    // RocksDB's checks go off only all together. So a seek, which leaves the value unread, first
    // checks the table blocks that lead to it and brings them into memory.
    options.allow_unprepared_value = true;
    const std::unique_ptr<rocksdb::Iterator> it(db_->NewIterator(options, values_.get()));
    it->Seek(address);
    if (!it->Valid() || it->key() != address) return std::nullopt;
    options.verify_checksums = false;
    options.fill_cache = false;
  }
  auto slice = std::make_shared<rocksdb::PinnableSlice>();
  if (!db_->Get(options, values_.get(), address, slice.get()).ok()) return std::nullopt;
  return Blob(slice, slice->ToStringView());
}

absl::Status Segments::Scan(std::optional<uint32_t> segment,
                            absl::FunctionRef<void(const Row&)> visit) const {
  const std::string prefix = segment ? Prefix(*segment) : "";
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> it(db_->NewIterator(options, rows_.get()));
  for (it->Seek(prefix); it->Valid() && it->key().starts_with(prefix); it->Next()) {
    const auto row = DecodeRow(it->key().ToStringView(), it->value().ToStringView());
    if (!row) return absl::DataLossError("a row of the index is malformed");
    visit(*row);
  }
  return Convert(it->status());
}

absl::Status Segments::WriteRows(std::span<const Row> rows) {
  if (rows.empty()) return absl::OkStatus();
  rocksdb::WriteBatch batch;
  for (const Row& row : rows) {
    wire::Writer value;
    value.Put(row.entry.size);
    value.Put(row.stamp);
    batch.Put(rows_.get(), Address(row.entry), std::move(value).Finish());
  }
  return Convert(db_->Write({}, &batch));
}

absl::Status Segments::WriteValue(const Entry& entry, std::string_view bytes, bool logged) {
  const std::string address = Address(entry);
  const std::string header = ValueHeader(entry.key, bytes);
  const rocksdb::Slice key = address;
  const std::array<rocksdb::Slice, 2> parts = {header, bytes};
  rocksdb::WriteBatch batch;
  batch.Put(values_.get(), rocksdb::SliceParts(&key, 1), rocksdb::SliceParts(parts.data(), 2));
  rocksdb::WriteOptions options;
  options.disableWAL = !logged;
  return Convert(db_->Write(options, &batch));
}

absl::Status Segments::Flush() {
  rocksdb::Status status = db_->Flush({}, {rows_.get(), values_.get()});
  // Old files are deleted in the background, and the caller is about to measure the folder.
  rocksdb::WaitForCompactOptions wait;
  wait.wait_for_purge = true;
  if (status.ok()) status = db_->WaitForCompact(wait);
  return Convert(status);
}

absl::Status Segments::Drop(std::span<const uint32_t> segments) {
  rocksdb::WriteBatch batch;
  for (const uint32_t segment : segments) {
    const std::string begin = Prefix(segment);
    const std::string end = begin + std::string(Key::kSize + 1, '\xff');
    batch.DeleteRange(rows_.get(), begin, end);
    batch.DeleteRange(values_.get(), begin, end);
  }
  const absl::Status status = Convert(db_->Write({}, &batch));
  return status.ok() ? Flush() : status;
}

absl::Status Segments::Resume() { return Convert(db_->Resume()); }

}  // namespace ptxd::cache
