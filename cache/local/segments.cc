#include "cache/local/segments.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <rocksdb/advanced_cache.h>
#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/table.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdarg>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cache/files.h"
#include "cache/local/blob_file.h"
#include "cache/local/data_folder.h"
#include "cache/local/direct_read.h"
#include "cache/local/manifest_mark.h"
#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::cache {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMemoryBytes = size_t{32} << 20;
constexpr uint8_t kValueVersion = 1;
constexpr size_t kPrefixSize = Segments::kAddressSize - Key::kSize;
constexpr uint8_t kPinnedFlag = 1;
constexpr const char* kValuesFamily = "values";
constexpr const char* kLabelsFamily = "labels";
// From this size, a value has only our checksum verified. RocksDB's own is many times slower.
constexpr uint32_t kLeastToCheckAlone = 16 << 10;

absl::Status ConvertRead(const rocksdb::Status& status) {
  return status.IsNotFound() ? absl::NotFoundError("") : Convert(status);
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
  header.Put(Crc32c(bytes, Crc32c(key.view())));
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

void AddRow(rocksdb::WriteBatch& batch, rocksdb::ColumnFamilyHandle* family, const Row& row) {
  wire::Writer value;
  value.Put(row.entry.size);
  value.Put(row.stamp);
  value.Put(row.entry.label_size);
  value.Put<uint8_t>(row.entry.pinned ? kPinnedFlag : 0);
  batch.Put(family, Address(row.entry), std::move(value).Finish());
}

absl::StatusOr<Row> DecodeRow(std::string_view address, std::string_view value) {
  wire::Reader in(value);
  const auto size = in.Get<uint32_t>();
  const auto stamp = in.Get<uint64_t>();
  if (address.size() != Segments::kAddressSize || !in.ok()) {
    return absl::DataLossError("a row of the index is malformed");
  }
  Row row{Segments::AtAddress(address), stamp};
  row.entry.size = size;
  // A row of format 1 ends here, and the rest reads as zero.
  row.entry.label_size = in.Get<uint16_t>();
  row.entry.pinned = (in.Get<uint8_t>() & kPinnedFlag) != 0;
  return row;
}

void AddValue(rocksdb::WriteBatch& batch, rocksdb::ColumnFamilyHandle* family, const Entry& entry,
              std::string_view bytes) {
  const std::string address = Address(entry);
  const std::string header = ValueHeader(entry.key, bytes);
  const rocksdb::Slice key = address;
  const std::array<rocksdb::Slice, 2> parts = {header, bytes};
  batch.Put(family, rocksdb::SliceParts(&key, 1), rocksdb::SliceParts(parts.data(), 2));
}

rocksdb::WriteOptions Unlogged() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

// For what is read once. An iterator over the values leaves them unread.
rocksdb::ReadOptions InPassing(bool addresses_only = false) {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.allow_unprepared_value = addresses_only;
  return options;
}

using Iterator = std::unique_ptr<rocksdb::Iterator>;

// Damage that RocksDB would take for an earlier state, deleting all that came later.
absl::Status CheckBeforeOpening(const fs::path& folder) {
  const auto files = ListFolder(folder);
  if (!files.ok()) return files.status();
  const auto current = StatFile(folder / "CURRENT");
  if (!current.ok()) return current.status();
  const auto is_blob = [](const FileInfo& file) {
    return IsDatabaseFile(file) && file.path.extension() == ".blob";
  };
  if (current->mode == 0 && std::ranges::any_of(*files, is_blob)) {
    return absl::DataLossError("the file CURRENT is missing");
  }
  return CheckManifest(folder);
}

// The rest are for the daemon's connections and workers.
int MostOpenFiles() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(files.rlim_cur / 3, 512));
}

}  // namespace

// RocksDB's log file would take space that nothing bounds, and its errors reach us as statuses. All
// but one: only a warning tells that it skipped a part of its write-ahead log.
class Segments::Logger : public rocksdb::Logger {
 public:
  Logger() : rocksdb::Logger(rocksdb::InfoLogLevel::WARN_LEVEL) {}
  void Logv(const char*, va_list) override {}
  void Logv(rocksdb::InfoLogLevel, const char* format, va_list) override {
    if (absl::StrContains(format, "dropping %d bytes")) ++gaps;
  }

  std::atomic<uint64_t> gaps = 0;
};

absl::StatusOr<std::unique_ptr<Segments>> Segments::Open(const fs::path& folder,
                                                         uint64_t segment_size, Access access) {
  const bool writes = access == Access::kWrite;
  if (absl::Status status = CheckBeforeOpening(folder); writes && !status.ok()) return status;
  std::unique_ptr<Segments> segments(new Segments);
  segments->memory_ = rocksdb::NewLRUCache(kMemoryBytes, /*num_shard_bits=*/0);
  segments->logger_ = std::make_shared<Logger>();

  rocksdb::DBOptions options;
  options.env = segments->watch_.env();
  options.create_if_missing = writes;
  options.create_missing_column_families = writes;
  // No record of the log depends on another.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kSkipAnyCorruptedRecords;
  options.info_log = segments->logger_;
  options.db_host_id.clear();
  options.allow_fallocate = false;
  options.max_manifest_file_size = segment_size / 4;
  options.max_manifest_space_amp_pct = 100;
  options.max_total_wal_size = size_t{64} << 20;
  options.max_open_files = MostOpenFiles();
  // Each shard rounds its share of those up.
  options.table_cache_numshardbits = 3;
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
  const rocksdb::ColumnFamilyOptions labels = values;
  values.enable_blob_files = true;

  std::vector<rocksdb::ColumnFamilyDescriptor> families = {
      {rocksdb::kDefaultColumnFamilyName, rows}, {kValuesFamily, values}, {kLabelsFamily, labels}};
  if (std::vector<std::string> names;
      !writes && rocksdb::DB::ListColumnFamilies(options, folder, &names).ok() &&
      std::ranges::count(names, kLabelsFamily) == 0) {
    families.pop_back();
  }
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  const rocksdb::Status status =
      writes ? rocksdb::DB::Open(options, folder, families, &handles, &segments->db_)
             : rocksdb::DB::OpenForReadOnly(options, folder, families, &handles, &segments->db_);
  if (!status.ok()) return segments->watch_.Trust(Convert(status));
  segments->rows_.reset(handles[0]);
  segments->values_.reset(handles[1]);
  if (handles.size() > 2) segments->labels_.reset(handles[2]);
  if (absl::Status failure = segments->read_failure(); !failure.ok()) return failure;
  if (!writes) return segments;
  segments->watch_.EndRecovery();

  // Nothing reads them, and they would take a sixth of the smallest store.
  for (const FileInfo& file : ListFolder(folder).value_or(std::vector<FileInfo>())) {
    if (IsDatabaseFile(file) && file.path.filename().native().starts_with("OPTIONS-")) {
      RemoveFile(file.path).IgnoreError();
    }
  }
  if (absl::Status marked = segments->Mark(); !marked.ok()) return marked;
  return segments;
}

Segments::~Segments() = default;

Entry Segments::AtAddress(std::string_view address) {
  Entry entry{.key = *Key::FromBytes(address.substr(kPrefixSize))};
  for (const unsigned char byte : address.substr(0, kPrefixSize)) {
    entry.segment = entry.segment << 8 | byte;
  }
  return entry;
}

std::optional<std::string_view> Segments::Unwrap(const Key& key, std::string_view value) {
  const std::string_view bytes = value.substr(std::min(kValueHeaderSize, value.size()));
  return value.starts_with(ValueHeader(key, bytes)) ? std::optional(bytes) : std::nullopt;
}

void Segments::PunchOut(const fs::path& folder, std::span<const Row> rows) {
  absl::flat_hash_set<std::string> addresses;
  for (const Row& row : rows) addresses.insert(Address(row.entry));
  if (addresses.empty()) return;
  for (const FileInfo& file : ListFolder(folder).value_or(std::vector<FileInfo>())) {
    if (!IsDatabaseFile(file) || file.path.extension() != ".blob") continue;
    BlobFile(file.path, kAddressSize).PunchOut([&](auto key) { return addresses.contains(key); });
  }
}

absl::StatusOr<Blob> Segments::Read(const Entry& entry) const {
  const std::string address = Address(entry);
  std::optional<Blob> value = Recall(*memory_, address);
  if (!value && entry.size >= kLeastToCheckAlone) {
    // Only RocksDB's own read may say that a value is damaged.
    const std::optional<Blob> direct = ReadDirectly(*db_, values_.get(), address);
    if (direct && Unwrap(entry.key, direct->view())) {
      Remember(*memory_, address, *direct);
      return direct->From(kValueHeaderSize);
    }
  }
  if (!value) {
    auto fetched = Fetch(address, entry.size, /*fill_cache=*/true);
    if (!fetched.ok()) return fetched;
    value = *std::move(fetched);
    Remember(*memory_, address, *value);
  }
  if (Unwrap(entry.key, value->view())) return value->From(kValueHeaderSize);
  memory_->Erase(address);
  return absl::NotFoundError("");
}

absl::StatusOr<Blob> Segments::ReadFromDisk(const Entry& entry) const {
  auto value = Fetch(Address(entry), entry.size, /*fill_cache=*/false);
  if (!value.ok()) return value;
  if (Unwrap(entry.key, value->view())) return value->From(kValueHeaderSize);
  return absl::NotFoundError("");
}

absl::StatusOr<Blob> Segments::Fetch(const std::string& address, uint32_t size,
                                     bool fill_cache) const {
  const auto slice = std::make_shared<rocksdb::PinnableSlice>();
  rocksdb::ReadOptions options;
  options.fill_cache = fill_cache;
  if (size < kLeastToCheckAlone && db_->Get(options, values_.get(), address, slice.get()).ok()) {
    return Blob(slice, slice->ToStringView());
  }
  // RocksDB's checks go off only all together. So a seek, which leaves the value unread, first
  // checks the table blocks that lead to it and brings them into memory. That also tells damage to
  // a value from damage to the structure.
  options.fill_cache = true;
  options.allow_unprepared_value = true;
  const Iterator it(db_->NewIterator(options, values_.get()));
  it->Seek(address);
  if (!it->status().ok()) return Convert(it->status());
  if (!it->Valid() || it->key() != address) return absl::NotFoundError("");
  options.verify_checksums = false;
  options.fill_cache = false;
  slice->Reset();
  const rocksdb::Status status = db_->Get(options, values_.get(), address, slice.get());
  if (!status.ok()) return ConvertRead(status);
  return Blob(slice, slice->ToStringView());
}

absl::StatusOr<Row> Segments::FindRow(const Entry& entry) const {
  const std::string address = Address(entry);
  std::string value;
  const rocksdb::Status status = db_->Get(InPassing(), rows_.get(), address, &value);
  return status.ok() ? DecodeRow(address, value) : ConvertRead(status);
}

absl::StatusOr<std::string> Segments::ReadLabel(const Entry& entry) const {
  std::string label;
  if (!labels_) return label;
  const rocksdb::Status status = db_->Get(InPassing(), labels_.get(), Address(entry), &label);
  if (!status.ok() && !status.IsNotFound()) return Convert(status);
  return label;
}

absl::Status Segments::Scan(std::optional<uint32_t> segment,
                            absl::FunctionRef<void(const Row&, std::string_view)> visit) const {
  const std::string prefix = segment ? Prefix(*segment) : "";
  const Iterator it(db_->NewIterator(InPassing(), rows_.get()));
  const Iterator label(labels_ ? db_->NewIterator(InPassing(), labels_.get())
                               : rocksdb::NewEmptyIterator());
  label->Seek(prefix);
  for (it->Seek(prefix); it->Valid() && it->key().starts_with(prefix); it->Next()) {
    const auto row = DecodeRow(it->key().ToStringView(), it->value().ToStringView());
    if (!row.ok()) return row.status();
    while (label->Valid() && label->key().compare(it->key()) < 0) label->Next();
    const bool labelled = label->Valid() && label->key() == it->key();
    visit(*row, labelled ? label->value().ToStringView() : "");
  }
  return Convert(it->status().ok() ? label->status() : it->status());
}

absl::Status Segments::Survey(absl::FunctionRef<void(const Row&, bool)> visit) const {
  const Iterator rows(db_->NewIterator(InPassing(), rows_.get()));
  const Iterator values(db_->NewIterator(InPassing(/*addresses_only=*/true), values_.get()));
  rows->SeekToFirst();
  values->SeekToFirst();
  while (rows->Valid() || values->Valid()) {
    const int order = !values->Valid() ? -1
                      : !rows->Valid() ? 1
                                       : rows->key().compare(values->key());
    if (order <= 0) {
      const auto row = DecodeRow(rows->key().ToStringView(), rows->value().ToStringView());
      if (!row.ok()) return row.status();
      visit(*row, order == 0);
      rows->Next();
    } else if (values->key().size() == kAddressSize) {
      visit({AtAddress(values->key().ToStringView())}, true);
    }
    if (order >= 0) values->Next();
  }
  return watch_.Trust(Convert(rows->status().ok() ? values->status() : rows->status()));
}

absl::Status Segments::Check() const {
  if (absl::Status status = CheckBeforeOpening(db_->GetName()); !status.ok()) return status;
  // An iterator keeps the files of its time from being deleted.
  const Iterator held(db_->NewIterator(InPassing(), values_.get()));
  rocksdb::ColumnFamilyMetaData family;
  db_->GetColumnFamilyMetaData(values_.get(), &family);
  for (const rocksdb::BlobMetaData& blob : family.blob_files) {
    const fs::path path = fs::path(db_->GetName()) / fs::path(blob.blob_file_name).filename();
    BlobFile file(path, kAddressSize);
    const bool is_sound = file.size() == blob.blob_file_size && file.HasSoundEnds(values_->GetID());
    if (!file.status().ok()) return file.status();
    if (!is_sound) {
      return absl::DataLossError(path.string() + " is cut short or damaged");
    }
  }
  const absl::Status verdict = Convert(db_->VerifyChecksum(InPassing()));
  return verdict.ok() ? verdict : watch_.Trust(verdict);
}

uint64_t Segments::gaps_in_log() const { return logger_->gaps; }

absl::Status Segments::WriteRows(std::span<const Row> rows) {
  if (rows.empty()) return absl::OkStatus();
  rocksdb::WriteBatch batch;
  for (const Row& row : rows) AddRow(batch, rows_.get(), row);
  return Convert(db_->Write({}, &batch));
}

absl::Status Segments::Write(const Row& row, std::string_view bytes, std::string_view label,
                             bool logged) {
  rocksdb::WriteBatch batch;
  AddRow(batch, rows_.get(), row);
  if (!label.empty()) batch.Put(labels_.get(), Address(row.entry), label);
  if (logged) AddValue(batch, values_.get(), row.entry, bytes);
  // The row goes first, so that no value on disk is ever unaccounted for.
  const absl::Status status = Convert(db_->Write({}, &batch));
  return status.ok() && !logged ? WriteUnlogged(row.entry, bytes) : status;
}

absl::Status Segments::WriteUnlogged(const Entry& entry, std::string_view bytes) {
  rocksdb::WriteBatch batch;
  AddValue(batch, values_.get(), entry, bytes);
  return Convert(db_->Write(Unlogged(), &batch));
}

absl::Status Segments::MoveTables(std::span<const fs::path> files) {
  rocksdb::Options options;
  options.env = watch_.env();
  options.info_log = logger_;
  // By their latest change, so that a row's last state is the one that is taken.
  std::vector<std::pair<uint64_t, fs::path>> tables;
  for (const fs::path& file : files) {
    rocksdb::SstFileReader table(options);
    if (!table.Open(file).ok()) continue;
    const auto properties = table.GetTableProperties();
    if (properties->column_family_name == kValuesFamily) continue;
    tables.emplace_back(properties->key_largest_seqno, file);
  }
  std::ranges::sort(tables, std::greater());
  for (const auto& [latest, file] : tables) {
    // Or an older state would be taken for the one that could not be read.
    if (absl::Status failure = read_failure(); !failure.ok()) return failure;
    rocksdb::SstFileReader table(options);
    if (!table.Open(file).ok()) continue;
    const bool has_labels = table.GetTableProperties()->column_family_name == kLabelsFamily;
    rocksdb::ColumnFamilyHandle* family = has_labels ? labels_.get() : rows_.get();
    // Up to the first damaged block, then from the end back to the last.
    for (const bool forward : {true, false}) {
      const Iterator it(table.NewIterator(InPassing()));
      forward ? it->SeekToFirst() : it->SeekToLast();
      for (std::string held; it->Valid(); forward ? it->Next() : it->Prev()) {
        rocksdb::Status status = db_->Get({}, family, it->key(), &held);
        if (status.IsNotFound()) status = db_->Put(Unlogged(), family, it->key(), it->value());
        if (!status.ok()) return Convert(status);
      }
      if (it->status().ok()) break;
    }
  }
  absl::Status status = read_failure();
  if (status.ok()) status = Flush();
  for (const fs::path& file : files) {
    if (status.ok()) status = RemoveFile(file);
  }
  return status;
}

absl::Status Segments::Flush() {
  rocksdb::Status status = db_->Flush({}, {rows_.get(), values_.get(), labels_.get()});
  // Old files are deleted in the background, and the caller is about to measure the folder.
  rocksdb::WaitForCompactOptions wait;
  wait.wait_for_purge = true;
  if (status.ok()) status = db_->WaitForCompact(wait);
  return status.ok() ? Mark() : Convert(status);
}

absl::Status Segments::Drop(std::span<const uint32_t> segments) {
  rocksdb::WriteBatch batch;
  for (const uint32_t segment : segments) {
    const std::string begin = Prefix(segment);
    const std::string end = begin + std::string(Key::kSize + 1, '\xff');
    for (auto* family : {rows_.get(), values_.get(), labels_.get()}) {
      batch.DeleteRange(family, begin, end);
    }
  }
  absl::Status status = Convert(db_->Write({}, &batch));
  if (status.ok()) status = Flush();
  // MoveTables reads each table alone, and would take the deleted rows for entries that are lost.
  if (status.ok()) status = Convert(db_->CompactRange({}, rows_.get(), nullptr, nullptr));
  return status;
}

absl::Status Segments::Resume() { return Convert(db_->Resume()); }

absl::Status Segments::Mark() {
  std::vector<std::string> files;
  uint64_t size = 0;
  const rocksdb::Status status = db_->GetLiveFiles(files, &size, /*flush_memtable=*/false);
  for (const std::string& file : files) {
    if (file.starts_with("/MANIFEST-")) MarkManifest(db_->GetName(), file.substr(1), size);
  }
  return Convert(status);
}

}  // namespace ptxd::cache
