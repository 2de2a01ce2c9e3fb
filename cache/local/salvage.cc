#include "cache/local/salvage.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include "cache/files.h"
#include "cache/local/blob_file.h"
#include "cache/local/segments.h"

namespace ptxd::cache {
namespace {

namespace fs = std::filesystem;

// Above the numbers that a new database gives its own files.
constexpr int kFirstLogNumber = 1000;
// For an entry whose row is lost: the first to be evicted.
constexpr uint64_t kOldestStamp = 1;

// Each heap is a numbered folder of one database's files. A later one has later changes.
struct Heaps {
  // Of one heap, in the order of their numbers.
  std::vector<fs::path> Files(uint32_t heap, std::string_view extension) const {
    std::vector<fs::path> found;
    for (const FileInfo& file : files.at(heap)) {
      if (file.path.extension() == extension && file.size > 0) found.push_back(file.path);
    }
    std::ranges::sort(found, {}, [](const fs::path& path) {
      return std::pair(path.native().size(), std::string_view(path.native()));
    });
    return found;
  }

  bool HaveData() const {
    return std::ranges::any_of(std::views::keys(files), [&](uint32_t heap) {
      return !Files(heap, ".blob").empty() || !Files(heap, ".log").empty() ||
             !Files(heap, ".sst").empty();
    });
  }

  uint32_t next() const { return files.empty() ? 0 : files.rbegin()->first + 1; }

  // Only those that a database makes.
  std::map<uint32_t, std::vector<FileInfo>> files;
  bool has_others = false;
};

absl::StatusOr<Heaps> ListHeaps(const fs::path& folder) {
  const auto folders = ListFolder(folder);
  if (!folders.ok()) return folders.status();
  Heaps heaps;
  for (const FileInfo& heap : *folders) {
    const std::string name = heap.path.filename();
    uint32_t number = 0;
    if (!S_ISDIR(heap.mode) || !absl::SimpleAtoi(name, &number) || name != absl::StrCat(number)) {
      heaps.has_others = true;
      continue;
    }
    auto files = ListFolder(heap.path);
    if (!files.ok()) return files.status();
    heaps.has_others |= std::erase_if(*files, std::not_fn(IsDatabaseFile)) > 0;
    heaps.files[number] = *std::move(files);
  }
  return heaps;
}

absl::Status Rename(const fs::path& from, const fs::path& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus() : FileError("move", from);
}

class Salvager {
 public:
  Salvager(const DataFolder& folder, Space& space, const PinFile& pins)
      : folder_(folder), space_(space), pins_(pins) {}

  absl::Status MoveAll() {
    auto heaps = ListHeaps(folder_.salvage());
    if (!heaps.ok()) return heaps.status();
    absl::Status status = folder_.Prepare();
    for (uint32_t next = heaps->next(); const uint32_t heap : std::views::keys(heaps->files)) {
      const std::vector<fs::path> logs = heaps->Files(heap, ".log");
      if (status.ok() && !logs.empty()) status = ReplayLogs(logs, next++);
    }
    if (!status.ok()) return status;
    if (heaps = ListHeaps(folder_.salvage()); !heaps.ok()) return heaps.status();

    const auto target = Segments::Open(folder_.database(), space_.segment_size());
    if (!target.ok()) return target.status();
    status = (*target)->Check();
    for (const uint32_t heap : std::views::reverse(std::views::keys(heaps->files))) {
      const std::vector<fs::path> tables = heaps->Files(heap, ".sst");
      if (status.ok()) status = (*target)->MoveTables(tables);
    }
    for (const uint32_t heap : std::views::keys(heaps->files)) {
      for (const fs::path& path : heaps->Files(heap, ".blob")) {
        if (status.ok()) status = MoveValues(**target, path);
      }
    }
    return absl::IsDataLoss(status) && !(*target)->read_failure().ok() ? (*target)->read_failure()
                                                                       : status;
  }

  // What is not ours stays, with the folders that it is in.
  absl::Status RemoveHeaps() const {
    const auto heaps = ListHeaps(folder_.salvage());
    if (!heaps.ok()) return heaps.status();
    absl::Status status;
    for (const auto& [heap, files] : heaps->files) {
      for (const FileInfo& file : files) status.Update(RemoveFile(file.path));
      rmdir((folder_.salvage() / absl::StrCat(heap)).c_str());
    }
    rmdir(folder_.salvage().c_str());
    return status;
  }

  uint64_t lost() const { return lost_; }

 private:
  // RocksDB turns the logs into tables and blob files, in a new heap.
  absl::Status ReplayLogs(const std::vector<fs::path>& logs, uint32_t heap) {
    const fs::path next = folder_.salvage() / absl::StrCat(heap);
    absl::Status status = Segments::Open(next, space_.segment_size()).status();
    for (int number = kFirstLogNumber; const fs::path& log : logs) {
      if (status.ok()) status = Rename(log, next / absl::StrFormat("%06d.log", number++));
    }
    if (!status.ok()) return status;
    const auto replayed = Segments::Open(next, space_.segment_size());
    if (replayed.ok()) lost_ += (*replayed)->gaps_in_log();
    return absl::IsDataLoss(replayed.status()) ? absl::OkStatus() : replayed.status();
  }

  absl::Status MoveValues(Segments& target, const fs::path& path) {
    const auto pins = CopyValues(target, path);
    if (!pins.ok()) return pins.status();
    // A large entry that does not fit twice is on no disk for a moment, as if it had been evicted.
    const uint64_t size = StatFile(path).value_or(FileInfo()).size;
    if (*pins == 0 && size > 2 * space_.segment_size() && space_.Measure().ok() &&
        space_.Excess(size) > 0) {
      RemoveFile(path).IgnoreError();
    }
    const absl::Status status = target.Flush();
    return status.ok() ? RemoveFile(path) : status;
  }

  // Gives how many are pinned. It never searches for the next record, as a client's bytes could be
  // made to look like one.
  absl::StatusOr<uint64_t> CopyValues(Segments& target, const fs::path& path) {
    BlobFile file(path, Segments::kAddressSize);
    uint64_t pins = 0;
    while (const auto record = file.NextRecord()) {
      const Entry entry = Segments::AtAddress(record->key);
      const auto row = target.FindRow(entry);
      if (!row.ok() && !absl::IsNotFound(row.status())) return row.status();
      pins += pins_.Has(entry.key) || (row.ok() && row->entry.pinned);
      std::optional<uint64_t> size = record->value_size;
      if (!size && row.ok()) size = row->entry.size + Segments::kValueHeaderSize;
      const auto value = size ? file.NextValue(*size) : std::nullopt;
      const auto bytes = value ? Segments::Unwrap(entry.key, *value) : std::nullopt;
      absl::Status status = file.status();
      if (bytes && !row.ok()) status = MakeRow(target, entry, bytes->size());
      if (bytes && status.ok() && (!row.ok() || row->stamp != 0)) {
        status = target.WriteUnlogged(entry, *bytes);
      }
      if (!status.ok()) return status;
      lost_ += !bytes && !row.ok();
      if (!value) break;
    }
    if (!file.status().ok()) return file.status();
    return pins;
  }

  static absl::Status MakeRow(Segments& target, const Entry& entry, size_t size) {
    const auto label = target.ReadLabel(entry);
    if (!label.ok()) return label.status();
    Row row{entry, kOldestStamp};
    row.entry.size = size;
    row.entry.label_size = label->size();
    return target.WriteRows({&row, 1});
  }

  const DataFolder& folder_;
  Space& space_;
  const PinFile& pins_;
  uint64_t lost_ = 0;
};

}  // namespace

absl::Status SetAside(const DataFolder& folder) {
  const fs::path salvage = folder.salvage();
  if (mkdir(salvage.c_str(), 0700) != 0 && errno != EEXIST) return FileError("make", salvage);
  const auto heaps = ListHeaps(salvage);
  const auto files = ListFolder(folder.database());
  if (!heaps.ok() || !files.ok()) return heaps.ok() ? files.status() : heaps.status();
  const fs::path heap = salvage / absl::StrCat(heaps->next());
  absl::Status status = files->empty() ? absl::OkStatus() : Rename(folder.database(), heap);
  // They hold no entry, and the rebuilding needs their room.
  for (const FileInfo& file : *files) {
    if (status.ok() && IsDatabaseFile(file) && !file.path.has_extension()) {
      RemoveFile(heap / file.path.filename()).IgnoreError();
    }
  }
  return status;
}

absl::StatusOr<bool> FindSalvage(const DataFolder& folder) {
  const auto heaps = ListHeaps(folder.salvage());
  if (!heaps.ok()) return heaps.status();
  if (heaps->HaveData() || heaps->has_others) return heaps->HaveData();
  // Anyone might use this name. It is ours only if it holds a database's files and nothing else.
  const auto earlier = StatFile(folder.root() / "salvage");
  if (!earlier.ok()) return earlier.status();
  if (!S_ISDIR(earlier->mode) || !heaps->files.empty()) return false;
  const auto left = ListHeaps(earlier->path);
  if (!left.ok() && !absl::IsPermissionDenied(left.status())) return left.status();
  if (!left.ok() || left->has_others || !left->HaveData()) return false;
  if (absl::Status status = Rename(earlier->path, folder.salvage()); !status.ok()) return status;
  return true;
}

absl::StatusOr<uint64_t> Salvage(const DataFolder& folder, Space& space, const PinFile& pins) {
  Salvager salvager(folder, space, pins);
  absl::Status status = salvager.MoveAll();
  // What an earlier call began is damaged too.
  if (absl::IsDataLoss(status)) {
    status = SetAside(folder);
    if (status.ok()) status = salvager.MoveAll();
  }
  if (status.ok()) status = salvager.RemoveHeaps();
  if (!status.ok()) return status;
  return salvager.lost();
}

}  // namespace ptxd::cache
