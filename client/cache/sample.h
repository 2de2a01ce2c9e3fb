// A small bundle, and all that a client does with one, for the test and the fuzzer.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/cache/bundle.h"
#include "client/cache/entry.h"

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

}  // namespace ptxd::client
