#include "client/cache/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "client/common/posix.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

constexpr std::string_view kLedger = "ledger";
constexpr uint64_t kBlockBytes = 4096;
// Uses closer together than this are not told apart, which saves most hits a write.
constexpr time_t kUseSeconds = 60;
constexpr time_t kWriteSeconds = 600;

uint64_t Blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

uint64_t SizeOf(const Fd& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_size;
}

struct File {
  std::pair<time_t, long> used;
  uint64_t blocks;
  std::string path;
};

// With the temporary files of writers that were killed.
std::vector<File> ListFiles(const std::string& folder) {
  std::vector<File> files;
  const std::unique_ptr<DIR, int (*)(DIR*)> list(opendir(folder.c_str()), closedir);
  while (const dirent* entry = list ? readdir(list.get()) : nullptr) {
    struct stat status{};
    if (entry->d_name == kLedger ||
        fstatat(dirfd(list.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISREG(status.st_mode) ||
        (entry->d_name[0] == '.' && time(nullptr) - status.st_mtime < kWriteSeconds)) {
      continue;
    }
    files.push_back({std::max(std::pair(status.st_atim.tv_sec, status.st_atim.tv_nsec),
                              std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec)),
                     Blocks(status.st_size), folder + entry->d_name});
  }
  return files;
}

uint64_t TotalBlocks(const std::vector<File>& files) {
  uint64_t blocks = 0;
  for (const File& file : files) blocks += file.blocks;
  return blocks;
}

// Processes that do this at once pick the same files, and the one with the lock corrects the
// ledger. An entry is in place before it is in the ledger, so the listing or the ledger's growth
// counts it. One that both count only brings the next round sooner.
void Evict(const std::string& folder, const Fd& ledger, uint64_t most_blocks) {
  const bool corrects = flock(ledger.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  const uint64_t before = SizeOf(ledger);
  std::vector<File> files = ListFiles(folder);
  std::ranges::sort(files, {}, &File::used);
  uint64_t blocks = TotalBlocks(files);
  for (const File& file : files) {
    if (blocks <= most_blocks) break;
    if (unlink(file.path.c_str()) == 0 || errno == ENOENT) blocks -= file.blocks;
  }
  blocks += std::max(SizeOf(ledger), before) - before;
  if (corrects && MayGrowTo(blocks)) std::ignore = ftruncate(ledger.get(), blocks);
  // A child that was forked meanwhile would keep the lock.
  flock(ledger.get(), LOCK_UN);
}

}  // namespace

DiskCache::DiskCache(const std::string& cache_dir, uint64_t max_bytes)
    : folder_(cache_dir + "/local/"), max_bytes_(max_bytes) {}

std::optional<DiskCache::Found> DiskCache::Get(std::string_view key) const {
  const Fd file(open((folder_ + ToHex(key)).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) < 0 || std::cmp_greater(status.st_size, max_bytes_)) {
    return std::nullopt;
  }
  const time_t now = time(nullptr);
  // A time far in the future comes from a clock that was wrong, and vouches for nothing.
  Found found{std::string(status.st_size, '\0'),
              std::chrono::seconds(std::abs(now - status.st_mtime))};
  if (TEMP_FAILURE_RETRY(read(file.get(), found.entry.data(), status.st_size)) != status.st_size) {
    return std::nullopt;
  }
  if (now - status.st_atime > kUseSeconds) {
    const timespec times[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
    futimens(file.get(), times);
  }
  return found;
}

std::optional<Error> DiskCache::Put(std::string_view key, std::string_view entry) const {
  const uint64_t blocks = Blocks(entry.size());
  // The rest is for the ledger and the folder itself.
  const uint64_t most_blocks = max_bytes_ / kBlockBytes * 15 / 16;
  if (blocks > most_blocks / 2) {
    return Error{ErrorKind::kInternal, "an entry of " + std::to_string(entry.size()) +
                                           " bytes is too large for PTXD_CACHE_SIZE"};
  }
  const std::string path = folder_ + ToHex(key);
  if (const int failure = Write(path, entry)) return CannotWrite(failure);

  const Fd ledger = OpenToAppend(folder_ + std::string(kLedger));
  if (const int failure = ledger ? Append(ledger, std::string(blocks, '\0')) : errno) {
    unlink(path.c_str());
    return CannotWrite(failure);
  }
  // A ledger that is new knows nothing of what is there.
  if (const uint64_t used = SizeOf(ledger); used > most_blocks || used == blocks) {
    Evict(folder_, ledger, most_blocks * 7 / 8);
  }
  return std::nullopt;
}

bool DiskCache::Renew(std::string_view key) const {
  return utimensat(AT_FDCWD, (folder_ + ToHex(key)).c_str(), nullptr, 0) == 0;
}

Result<uint64_t> DiskCache::Check() const {
  const std::string probe = folder_ + "probe";
  if (const int failure = Write(probe, std::string(kBlockBytes, 'x'))) return CannotWrite(failure);
  unlink(probe.c_str());
  return TotalBlocks(ListFiles(folder_)) * kBlockBytes;
}

Error DiskCache::CannotWrite(int number) const {
  return SystemError(ErrorKind::kInternal, "cannot write to the local cache", folder_, number);
}

// No sync: what a power cut damages fails its checksum.
int DiskCache::Write(const std::string& path, std::string_view bytes) const {
  int failure = ReplaceFile(path, bytes);
  if (failure == ENOENT && (failure = MakeFolders(folder_)) == 0)
    failure = ReplaceFile(path, bytes);
  return failure;
}

}  // namespace ptxd::client
