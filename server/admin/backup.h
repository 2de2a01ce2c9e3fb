// The format of a backup, as the manual gives it.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "cache/key.h"
#include "proto/admin.pb.h"

namespace ptxd::server {

class BackupWriter {
 public:
  // Takes the next chunk, of up to 1 MiB.
  using Sink = std::function<absl::Status(std::string)>;

  explicit BackupWriter(Sink sink);

  absl::Status Add(const v1::BackupRecord& record, std::string_view bytes = {});
  absl::Status Finish();

 private:
  absl::Status Write(std::string_view bytes);

  const Sink sink_;
  std::string chunk_;
  cache::Key chain_;
};

class BackupReader {
 public:
  // Gives the next chunk, or false at the end.
  using Source = std::function<bool(std::string&)>;

  struct Item {
    v1::BackupRecord record;
    std::string bytes;
  };

  explicit BackupReader(Source source) : source_(std::move(source)) {}

  // Gives only what has passed its checksum. The last item has `record.end`.
  absl::StatusOr<Item> Next();

 private:
  absl::Status ReadFormat();
  // Fewer bytes only at the end.
  std::string Take(uint64_t size);

  const Source source_;
  std::string chunk_;
  std::string_view rest_;
  uint64_t offset_ = 0;
  cache::Key chain_;
};

}  // namespace ptxd::server
