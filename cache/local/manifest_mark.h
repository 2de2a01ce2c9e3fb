// RocksDB takes a MANIFEST that is cut short for one that a crash left, and deletes the files that
// the lost part names. So a file beside it records how far it had come, and its checksum to there.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <filesystem>
#include <string>

namespace ptxd::cache {

// If the mark cannot be written, the earlier one stays, and still holds.
void MarkManifest(const std::filesystem::path& database, const std::string& name, uint64_t size);

// DATA_LOSS if the MANIFEST has changed. OK also if there is no mark, or a later MANIFEST has
// replaced the one that was marked.
absl::Status CheckManifest(const std::filesystem::path& database);

}  // namespace ptxd::cache
