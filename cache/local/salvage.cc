#include "cache/local/salvage.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <ranges>
#include <sstream>
#include <vector>

#include "cache/local/blob_file.h"
#include "cache/local/segments.h"

namespace ptxd::cache {
namespace {

namespace fs = std::filesystem;

// Above the numbers that a new database gives its own files.
constexpr int kFirstLogNumber = 1000;
// For an entry whose row is lost: the first to be evicted.
constexpr uint64_t kOldestStamp = 1;

absl::Status Convert(const std::error_code& error, const fs::path& path) {
  return error ? FileError(error.value(), absl::StrCat("cannot make ", path.string()))
               : absl::OkStatus();
}

// In the order of the numbers that name them. Folders have no extension.
std::vector<fs::path> List(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; it != end; it.increment(error)) {
    if (it->path().extension() == extension) found.push_back(it->path());
  }
  std::ranges::sort(found, {}, [](const fs::path& path) {
    return std::pair(path.native().size(), std::string_view(path.native()));
  });
  return found;
}

// Each heap is a folder of one database's files. A later one has later changes.
std::vector<fs::path> Heaps(const DataFolder& folder) { return List(folder.salvage(), ""); }

fs::path NextHeap(const DataFolder& folder) {
  const std::vector<fs::path> heaps = Heaps(folder);
  int last = -1;
  if (!heaps.empty()) std::istringstream(heaps.back().filename()) >> last;
  return folder.salvage() / absl::StrCat(last + 1);
}

void Remove(const std::vector<fs::path>& files) {
  std::error_code ignored;
  for (const fs::path& file : files) fs::remove(file, ignored);
}

// RocksDB turns the logs into tables and blob files, in a new heap.
absl::Status ReplayLogs(const DataFolder& folder, const fs::path& heap, uint64_t segment_size,
                        uint64_t& lost) {
  std::vector<fs::path> logs = List(heap, ".log");
  std::error_code error;
  std::erase_if(logs, [&](const fs::path& log) { return fs::file_size(log, error) == 0; });
  if (logs.empty()) return absl::OkStatus();
  const fs::path next = NextHeap(folder);
  if (absl::Status status = Segments::Open(next, segment_size).status(); !status.ok())
    return status;
  for (int number = kFirstLogNumber; const fs::path& log : logs) {
    fs::rename(log, next / absl::StrFormat("%06d.log", number++), error);
    if (error) return Convert(error, next);
  }
  const auto replayed = Segments::Open(next, segment_size);
  if (replayed.ok()) lost += (*replayed)->gaps_in_log();
  return absl::IsDataLoss(replayed.status()) ? absl::OkStatus() : replayed.status();
}

absl::Status CopyValue(Segments& target, const Entry& entry, std::string_view bytes) {
  if (const auto row = target.FindRow(entry); row.ok()) {
    return row->stamp == 0 ? absl::OkStatus() : target.WriteUnlogged(entry, bytes);
  }
  Row row{entry, kOldestStamp};
  row.entry.size = bytes.size();
  row.entry.label_size = target.ReadLabel(entry).value_or("").size();
  const absl::Status status = target.WriteRows({&row, 1});
  return status.ok() ? target.WriteUnlogged(entry, bytes) : status;
}

// It never searches for the next record, as a client's bytes could be made to look like one.
absl::Status CopyValues(Segments& target, BlobFile& file, uint64_t& lost) {
  while (const auto record = file.NextRecord()) {
    const Entry entry = Segments::AtAddress(record->key);
    const auto row = target.FindRow(entry);
    std::optional<uint64_t> size = record->value_size;
    if (!size && row.ok()) size = row->entry.size + Segments::kValueHeaderSize;
    const auto value = size ? file.NextValue(*size) : std::nullopt;
    if (const auto bytes = value ? Segments::Unwrap(entry.key, *value) : std::nullopt) {
      if (absl::Status status = CopyValue(target, entry, *bytes); !status.ok()) return status;
    } else if (!row.ok()) {
      ++lost;
    }
    if (!value) break;
  }
  return absl::OkStatus();
}

absl::Status MoveValues(Segments& target, const fs::path& path, uint64_t room, uint64_t& lost) {
  {
    BlobFile file(path, Segments::kAddressSize);
    if (!file.is_open()) return FileError(errno, absl::StrCat("cannot read ", path.string()));
    if (absl::Status status = CopyValues(target, file, lost); !status.ok()) return status;
    // One large entry, which must not be on disk twice.
    if (file.size() > room) Remove({path});
  }
  absl::Status status = target.Flush();
  if (status.ok()) Remove({path});
  return status;
}

absl::Status MoveAll(const DataFolder& folder, uint64_t segment_size, uint64_t& lost) {
  for (const fs::path& heap : Heaps(folder)) {
    if (absl::Status status = ReplayLogs(folder, heap, segment_size, lost); !status.ok()) {
      return status;
    }
  }
  const auto target = Segments::Open(folder.database(), segment_size);
  if (!target.ok()) return target.status();
  absl::Status status = (*target)->Check();
  const std::vector<fs::path> heaps = Heaps(folder);
  for (const fs::path& heap : std::views::reverse(heaps)) {
    const std::vector<fs::path> tables = List(heap, ".sst");
    if (status.ok()) status = (*target)->MoveTables(tables);
  }
  for (const fs::path& heap : heaps) {
    for (const fs::path& path : List(heap, ".blob")) {
      if (status.ok()) status = MoveValues(**target, path, 2 * segment_size, lost);
    }
  }
  return status;
}

}  // namespace

absl::Status SetAside(const DataFolder& folder) {
  std::error_code error;
  fs::create_directory(folder.salvage(), error);
  const fs::path heap = NextHeap(folder);
  if (!error && fs::exists(folder.database(), error)) fs::rename(folder.database(), heap, error);
  if (!error) Remove(List(heap, ""));
  return Convert(error, heap);
}

bool AwaitsSalvage(const DataFolder& folder) {
  std::error_code ignored;
  return fs::exists(folder.salvage(), ignored);
}

absl::StatusOr<uint64_t> Salvage(const DataFolder& folder, uint64_t segment_size) {
  uint64_t lost = 0;
  absl::Status status = MoveAll(folder, segment_size, lost);
  // What an earlier call began is damaged too.
  if (absl::IsDataLoss(status)) {
    status = SetAside(folder);
    if (status.ok()) status = MoveAll(folder, segment_size, lost);
  }
  if (!status.ok()) return status;
  std::error_code error;
  fs::remove_all(folder.salvage(), error);
  if (error) return FileError(error.value(), "cannot remove " + folder.salvage().string());
  return lost;
}

}  // namespace ptxd::cache
