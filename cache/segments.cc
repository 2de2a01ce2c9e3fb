#include "cache/segments.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>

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
  values.blob_cache = segments->memory_;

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
  struct Pinned {
    std::shared_ptr<rocksdb::Cache> memory;
    rocksdb::PinnableSlice slice;
  };
  auto pinned = std::make_shared<Pinned>();
  pinned->memory = memory_;
  if (!db_->Get({}, values_.get(), Address(entry), &pinned->slice).ok()) return std::nullopt;
  const std::string_view value = pinned->slice.ToStringView();
  if (value.size() < kValueHeaderSize) return std::nullopt;
  const std::string_view bytes = value.substr(kValueHeaderSize);
  if (!value.starts_with(ValueHeader(entry.key, bytes))) return std::nullopt;
  return Blob(std::move(pinned), bytes);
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
