#include "cache/local/manifest_mark.h"

#include <absl/strings/str_cat.h>

#include <sstream>

#include "cache/files.h"
#include "proto/crc32c.h"

namespace ptxd::cache {
namespace {

constexpr const char* kMark = "ptxd-manifest";

absl::Status UnlessAbsent(const absl::Status& status) {
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace

void MarkManifest(const std::filesystem::path& database, const std::string& name, uint64_t size) {
  const auto start = ReadFile(database / name, size);
  if (!start.ok() || start->size() != size) return;
  ReplaceFile(database / kMark, absl::StrCat(name, " ", size, " ", Crc32c(*start), "\n"))
      .IgnoreError();
}

absl::Status CheckManifest(const std::filesystem::path& database) {
  const auto mark = ReadFile(database / kMark);
  if (!mark.ok()) return UnlessAbsent(mark.status());
  std::string name;
  uint64_t size = 0;
  uint32_t crc = 0;
  if (!mark->ends_with('\n') || !(std::istringstream(*mark) >> name >> size >> crc)) {
    return absl::OkStatus();
  }
  const auto start = ReadFile(database / name, size);
  if (!start.ok()) return UnlessAbsent(start.status());
  if (start->size() == size && Crc32c(*start) == crc) return absl::OkStatus();
  return absl::DataLossError("the MANIFEST has changed");
}

}  // namespace ptxd::cache
