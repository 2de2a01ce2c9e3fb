// A small bundle, and all that a client does with one, for the test and the fuzzer.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/cache/bundle.h"
#include "client/cache/entry.h"
#include "proto/crc32c.h"

namespace ptxd::client {

inline std::map<std::string, std::string> SampleEntries() {
  const std::vector<Diagnostic> problems = {{3, 4, "message", "excerpt", 2, "hint", "cause"}};
  const std::string digest(kKeyBytes, 'd');
  const std::string manifest = EntryKey(digest, {});
  const std::string whole = EntryKey(digest, {.target = "gfx90a", .wave_mode = 2});
  const std::string one = EntryKey(digest, {.target = "gfx1100", .kernels = {"a"}, .linkage = 1});
  return {
      {manifest, EncodeEntry(manifest, Manifest{"print",
                                                {},
                                                {{"a", 0, true}, {"b", 1, false, problems}},
                                                {{"v", 8, true}},
                                                true,
                                                88,
                                                80})},
      {whole, EncodeEntry(whole, Translation{"print", false, 1, {}, {{"b", problems}}, "whole"})},
      {one, EncodeEntry(one, Translation{"print", false, 1, {}, {}, std::string(100, 'a')})}};
}

// What the entry says, encoded again. Empty if it is refused.
inline std::string Reencode(std::string_view key, std::string_view entry) {
  if (auto manifest = DecodeEntry<Manifest>(key, std::string(entry)))
    return EncodeEntry(key, *manifest);
  const auto translation = DecodeEntry<Translation>(key, std::string(entry));
  return translation ? EncodeEntry(key, *translation) : "";
}

// Makes the checksum at `end` right, or nothing behind one would be reached.
inline void Seal(std::string& bytes, size_t end) {
  if (end > bytes.size() || bytes.size() - end < sizeof(uint32_t)) return;
  const uint32_t crc = Crc32c(std::string_view(bytes).substr(0, end));
  std::memcpy(&bytes[end], &crc, sizeof crc);
}

// Reads any bytes as a bundle with right checksums, and gives how many of `entries` it holds in a
// changed form. Aborts if one of those does not read the same way twice.
inline int ReadForged(const std::map<std::string, std::string>& entries, std::string bytes) {
  uint32_t count = 0;
  if (bytes.size() >= 16) std::memcpy(&count, &bytes[12], sizeof count);
  Seal(bytes, 16 + count * (kKeyBytes + 16));
  // With nothing spare behind it, for AddressSanitizer.
  const std::vector<char> exact(bytes.begin(), bytes.end());
  const Result<Bundle> bundle = Bundle::Parse({exact.data(), exact.size()});
  if (!bundle.ok()) return 0;
  int changed = 0;
  for (const auto& [key, original] : entries) {
    std::string entry(bundle->Find(key).value_or(""));
    Seal(entry, entry.size() - sizeof(uint32_t));
    const std::string once = Reencode(key, entry);
    if (!once.empty() && Reencode(key, once) != once) std::abort();
    changed += !once.empty() && once != original;
  }
  return changed;
}

}  // namespace ptxd::client
