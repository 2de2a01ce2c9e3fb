#include "cache/local/manifest_mark.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "proto/crc32c.h"

namespace ptxd::cache {
namespace {

constexpr const char* kMark = "ptxd-manifest";

// Nothing if the file is shorter.
std::optional<uint32_t> ChecksumOfStart(std::ifstream& file, uint64_t size) {
  std::array<char, 1 << 14> buffer;
  uint32_t crc = 0;
  while (size > 0) {
    const size_t count = std::min(size, buffer.size());
    if (!file.read(buffer.data(), static_cast<std::streamsize>(count))) return std::nullopt;
    crc = Crc32c({buffer.data(), count}, crc);
    size -= count;
  }
  return crc;
}

}  // namespace

void MarkManifest(const std::filesystem::path& database, const std::string& name, uint64_t size) {
  std::ifstream manifest(database / name, std::ios::binary);
  if (const auto crc = ChecksumOfStart(manifest, size)) {
    std::ofstream(database / kMark) << absl::StrCat(name, " ", size, " ", *crc, "\n");
  }
}

bool ManifestMatchesMark(const std::filesystem::path& database) {
  std::string name;
  uint64_t size = 0;
  uint32_t crc = 0;
  if (!(std::ifstream(database / kMark) >> name >> size >> crc)) return true;
  std::ifstream manifest(database / name, std::ios::binary);
  return !manifest || ChecksumOfStart(manifest, size) == crc;
}

}  // namespace ptxd::cache
