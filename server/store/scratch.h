// The folder for the workers' temporary files.
#pragma once

#include <absl/status/statusor.h>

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

 private:
  Scratch(std::filesystem::path path, std::filesystem::path link)
      : path_(std::move(path)), link_(std::move(link)) {}

  const std::filesystem::path path_;
  const std::filesystem::path link_;
};

}  // namespace ptxd::server
