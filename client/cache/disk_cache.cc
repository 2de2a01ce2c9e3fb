#include "client/cache/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <ctime>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "client/cache/entry.h"
#include "client/common/posix.h"
#include "client/common/text.h"

namespace ptxd::client {
namespace {

constexpr std::string_view kLedger = "ptxd-ledger";
constexpr uint64_t kBlockBytes = 4096;
// Uses closer together than this are not told apart, which saves most hits a write.
constexpr time_t kUseSeconds = 60;
constexpr time_t kWriteSeconds = 600;
// How far a file server's clock may be ahead of ours.
constexpr time_t kSkewSeconds = 60;

uint64_t Blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

uint64_t SizeOf(const Fd& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_size;
}

// A time in the future comes from a clock that has been set back. It counts as that far in the
// past, or it would outlast all that is written from now on.
std::chrono::duration<double> Distance(const timespec& time, const timespec& now) {
  const double seconds = static_cast<double>(now.tv_sec) - static_cast<double>(time.tv_sec);
  return std::chrono::duration<double>(std::abs(seconds + (now.tv_nsec - time.tv_nsec) * 1e-9));
}

timespec Now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now;
}

// Leaves the time of its last use alone, if it is this user's.
Fd OpenQuietly(int folder, const char* name) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;
  const int file = openat(folder, name, kFlags | O_NOATIME);
  return Fd(file < 0 && errno == EPERM ? openat(folder, name, kFlags) : file);
}

bool IsTemporaryName(std::string_view name) {
  return name.starts_with(kTemporaryPrefix) && name != kTemporaryPrefix &&
         name.find_first_not_of("0123456789", kTemporaryPrefix.size()) == name.npos;
}

struct File {
  std::chrono::duration<double> unused;
  uint64_t blocks;
  std::string path;
};

struct Listing {
  std::vector<File> files;
  // False if an error may have hidden some.
  bool complete = true;
};

// With the temporary files of writers that were killed.
Listing ListOurFiles(const std::string& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> list(opendir(folder.c_str()), closedir);
  if (!list) return {.complete = false};
  Listing listing;
  const auto skip = [&] { listing.complete &= errno == ENOENT || errno == EACCES; };
  const timespec now = Now();
  while (const dirent* entry = (errno = 0, readdir(list.get()))) {
    const std::string key = FromHex(entry->d_name).value_or("");
    const bool temporary = IsTemporaryName(entry->d_name);
    if (!temporary && (key.size() != kKeyBytes || ToHex(key) != entry->d_name)) continue;
    struct stat status{};
    if (fstatat(dirfd(list.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
      skip();
      continue;
    }
    if (!S_ISREG(status.st_mode)) continue;
    const auto unchanged = Distance(status.st_mtim, now);
    if (temporary) {
      if (unchanged.count() < kWriteSeconds) continue;
    } else {
      const Fd file = OpenQuietly(dirfd(list.get()), entry->d_name);
      const auto ours = file ? FileHasKey(file.get(), status.st_size, key) : std::nullopt;
      if (!ours) skip();
      if (ours != true) continue;
    }
    listing.files.push_back({std::min(unchanged, Distance(status.st_atim, now)),
                             Blocks(status.st_size), folder + entry->d_name});
  }
  listing.complete &= errno == 0;
  return listing;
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
  auto [files, complete] = ListOurFiles(folder);
  std::ranges::sort(files, std::greater(), &File::unused);
  uint64_t blocks = TotalBlocks(files);
  for (const File& file : files) {
    if (blocks <= most_blocks) break;
    if (unlink(file.path.c_str()) == 0 || errno == ENOENT) blocks -= file.blocks;
  }
  blocks += std::max(SizeOf(ledger), before) - before;
  if (corrects && complete && MayGrowTo(blocks)) std::ignore = ftruncate(ledger.get(), blocks);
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
  const timespec now = Now();
  Found found{std::string(status.st_size, '\0'), std::chrono::seconds::max()};
  // A time in the future vouches for nothing.
  if (status.st_mtime <= now.tv_sec + kSkewSeconds) {
    found.age = std::chrono::duration_cast<std::chrono::seconds>(Distance(status.st_mtim, now));
  }
  if (TEMP_FAILURE_RETRY(read(file.get(), found.entry.data(), status.st_size)) != status.st_size) {
    return std::nullopt;
  }
  if (Distance(status.st_atim, now).count() > kUseSeconds) {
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
  const std::string ledger_path = folder_ + std::string(kLedger);
  Fd ledger = OpenToAppend(ledger_path);
  if (!ledger && errno == ENOENT && MakeFolders(folder_) == 0) ledger = OpenToAppend(ledger_path);
  if (!ledger) return CannotWrite(errno);
  // No sync: what a power cut damages fails its checksum.
  if (const int failure = ReplaceFile(folder_ + ToHex(key), entry)) return CannotWrite(failure);

  const bool counted = Append(ledger, std::string(blocks, '\0')) == 0;
  // A ledger that is new knows nothing of what is there.
  if (const uint64_t used = SizeOf(ledger); !counted || used > most_blocks || used == blocks) {
    Evict(folder_, ledger, most_blocks * 7 / 8);
  }
  return std::nullopt;
}

bool DiskCache::Renew(std::string_view key) const {
  return utimensat(AT_FDCWD, (folder_ + ToHex(key)).c_str(), nullptr, 0) == 0;
}

Result<uint64_t> DiskCache::Check() const {
  const std::string probe = folder_ + std::string(kTemporaryPrefix) + "0";
  int failure = MakeFolders(folder_);
  if (failure == 0) failure = ReplaceFile(probe, std::string(kBlockBytes, 'x'));
  if (failure != 0) return CannotWrite(failure);
  unlink(probe.c_str());
  return TotalBlocks(ListOurFiles(folder_).files) * kBlockBytes;
}

Error DiskCache::CannotWrite(int number) const {
  return SystemError(ErrorKind::kInternal, "cannot write to the local cache", folder_, number);
}

}  // namespace ptxd::client
