// The folder for the workers' temporary files.
#pragma once

#include <absl/status/statusor.h>
#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <utility>

namespace ptxd::server {

// It is under TMPDIR, as it does not count toward the cache's size. A link in the data folder lets
// the next daemon remove it if this one is killed.
class Scratch {
 public:
  // The caller must hold the data folder.
  static absl::StatusOr<std::unique_ptr<Scratch>> Create(const std::filesystem::path& data_dir);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  // Some file systems give it another than the daemon's user.
  uid_t owner() const { return owner_; }

 private:
  Scratch(std::filesystem::path path, uid_t owner, std::filesystem::path link)
      : path_(std::move(path)), owner_(owner), link_(std::move(link)) {}

  const std::filesystem::path path_;
  const uid_t owner_;
  const std::filesystem::path link_;
};

}  // namespace ptxd::server
