#include "server/store/scratch.h"

#include <absl/strings/str_cat.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace ptxd::server {
namespace {

namespace fs = std::filesystem;

// Removes what workers left in it, and then the folder if that is all. Once a cleaner has removed
// it, anyone can make another of that name.
void Remove(const fs::path& folder, uid_t owner) {
  struct stat info = {};
  if (lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != owner) return;
  std::error_code error;
  std::error_code ignored;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename().string().starts_with("worker-")) fs::remove_all(*it, ignored);
  }
  rmdir(folder.c_str());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Scratch>> Scratch::Create(const fs::path& data_dir) {
  // The name ties the folder to this data folder. A copy of that has the link too, and must not
  // remove the folder of a daemon that is running.
  struct stat info = {};
  stat(data_dir.c_str(), &info);
  const std::string prefix = absl::StrCat("ptxd-", info.st_dev, "-", info.st_ino, "-");
  const fs::path link = data_dir / "ptxd-scratch";
  std::error_code ignored;
  const fs::path left = fs::read_symlink(link, ignored);
  if (left.filename().string().starts_with(prefix)) Remove(left, geteuid());
  if (left.filename().string().starts_with("ptxd-")) fs::remove(link, ignored);

  const char* setting = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(setting != nullptr && *setting != '\0' ? setting : "/tmp");
  std::string path = parent / (prefix + "XXXXXX");
  if (mkdtemp(path.data()) == nullptr || lstat(path.c_str(), &info) != 0) {
    const int error = errno;
    return absl::ErrnoToStatus(
        error, absl::StrCat("cannot use the temporary folder ", parent.string(), " (TMPDIR)"));
  }
  fs::create_symlink(path, link, ignored);
  return std::unique_ptr<Scratch>(new Scratch(path, info.st_uid, link));
}

Scratch::~Scratch() {
  std::error_code ignored;
  Remove(path_, owner_);
  if (fs::read_symlink(link_, ignored) == path_) fs::remove(link_, ignored);
}

}  // namespace ptxd::server
