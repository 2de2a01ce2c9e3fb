#include "server/store/scratch.h"

#include <absl/strings/str_cat.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace ptxd::server {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<Scratch>> Scratch::Create(const fs::path& data_dir) {
  // The name ties the folder to this data folder. A copy of that has the link too, and must not
  // remove the folder of a daemon that is running.
  struct stat info = {};
  stat(data_dir.c_str(), &info);
  const std::string prefix = absl::StrCat("ptxd-", info.st_dev, "-", info.st_ino, "-");
  const fs::path link = data_dir / "ptxd-scratch";
  std::error_code ignored;
  if (const fs::path left = fs::read_symlink(link, ignored);
      left.filename().string().starts_with(prefix)) {
    fs::remove_all(left, ignored);
  }
  fs::remove(link, ignored);

  const char* setting = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(setting != nullptr && *setting != '\0' ? setting : "/tmp");
  std::string path = parent / (prefix + "XXXXXX");
  if (mkdtemp(path.data()) == nullptr) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot make a folder in ", parent.string()));
  }
  fs::create_symlink(path, link, ignored);
  return std::unique_ptr<Scratch>(new Scratch(path, link));
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  fs::remove(link_, ignored);
}

}  // namespace ptxd::server
