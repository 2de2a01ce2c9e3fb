// RocksDB takes a MANIFEST that is cut short for one that a crash left, and deletes the files that
// the lost part names. So a file beside it records how far it had come, and its checksum to there.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace ptxd::cache {

// A mark that cannot be written is left out.
void MarkManifest(const std::filesystem::path& database, const std::string& name, uint64_t size);

// True also if there is no mark, or a later MANIFEST has replaced the one that was marked.
bool ManifestMatchesMark(const std::filesystem::path& database);

}  // namespace ptxd::cache
