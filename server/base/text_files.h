// The small files that an operator gives the daemon.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace ptxd::server {

// Without byte order marks, carriage returns or trailing NULs. Refuses UTF-16, and over 16 MiB.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);

// Files that are put to use together, and again when they change. For one thread.
class WatchedFiles {
 public:
  // Gets a text for each path, and an empty one for an empty path. An error must quote none.
  using Use = std::function<absl::Status(std::span<const std::string>)>;

  WatchedFiles(std::string what, std::vector<std::string> paths, Use use)
      : what_(std::move(what)), paths_(std::move(paths)), use_(std::move(use)) {}

  absl::Status Load();
  // A change counts once two calls have seen it, since a file may be half written. If it cannot be
  // used, that is logged and the earlier texts stay in use.
  void Poll();

 private:
  using Texts = absl::StatusOr<std::vector<std::string>>;

  Texts Read() const;

  const std::string what_;
  const std::vector<std::string> paths_;
  const Use use_;
  Texts seen_;
  Texts tried_;
};

}  // namespace ptxd::server
