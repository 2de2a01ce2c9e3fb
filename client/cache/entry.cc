#include "client/cache/entry.h"

#include <unistd.h>

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "client/common/codec.h"
#include "client/common/sha256.h"
#include "client/sdk/ptxd.h"
#include "proto/crc32c.h"
#include "proto/target.h"

namespace ptxd::client {
namespace {

constexpr size_t kWord = sizeof(uint32_t);

void AppendWord(std::string& bytes, uint32_t word) {
  bytes.append(reinterpret_cast<const char*>(&word), kWord);
}

uint32_t PopWord(std::string_view& bytes) {
  const auto word = wire::Reader(bytes.substr(bytes.size() - kWord)).Get<uint32_t>();
  bytes.remove_suffix(kWord);
  return word;
}

}  // namespace

std::string EntryKey(std::string_view source_digest, const TranslateRequest& request) {
  const Target* target = FindTarget(request.target);
  const bool has_modes = target != nullptr && target->wave_size == 64;
  std::vector<std::string_view> kernels;
  if (request.linkage != PTXD_LINKAGE_RESIDENT) {
    kernels.assign(request.kernels.begin(), request.kernels.end());
    std::ranges::sort(kernels);
    kernels.erase(std::ranges::unique(kernels).begin(), kernels.end());
  }
  wire::Writer out;
  out.Put(kEntryVersion);
  out.PutBytes(source_digest);
  out.PutBytes(request.target);
  for (const uint8_t option :
       {has_modes ? request.wave_mode : 0, request.linkage, request.format}) {
    out.Put(option);
  }
  for (const std::string_view kernel : kernels) out.PutBytes(kernel);
  return Sha256(std::move(out).Finish());
}

template <typename T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a translation takes the bytes.
std::string EncodeEntry(std::string_view key, T answer) {
  std::string entry;
  if constexpr (std::is_same_v<T, Translation>) {
    entry.swap(answer.data);
    answer.cached = true;
  }
  wire::Writer out;
  out.PutBytes(key);
  Encode(out, answer);
  const std::string fields = std::move(out).Finish();
  entry += fields;
  AppendWord(entry, fields.size());
  AppendWord(entry, Crc32c(entry));
  return entry;
}

template <typename T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a translation takes the bytes.
std::optional<T> DecodeEntry(std::string_view key, std::string entry) {
  std::string_view rest = entry;
  if (rest.size() < 2 * kWord) return std::nullopt;
  if (const uint32_t crc = PopWord(rest); crc != Crc32c(rest)) return std::nullopt;
  const uint32_t fields_size = PopWord(rest);
  if (fields_size > rest.size()) return std::nullopt;
  wire::Reader in(rest.substr(rest.size() - fields_size));
  if (in.GetBytes() != key) return std::nullopt;
  T answer;
  Decode(in, answer);
  if (!in.ok() || !in.at_end()) return std::nullopt;
  if constexpr (std::is_same_v<T, Translation>) {
    entry.resize(rest.size() - fields_size);
    answer.data = std::move(entry);
  }
  return answer;
}

std::optional<bool> FileHasKey(int file, uint64_t size, std::string_view key) {
  if (size < 2 * kWord) return false;
  const uint64_t fields_end = size - 2 * kWord;
  uint32_t fields_size = 0;
  if (pread(file, &fields_size, kWord, fields_end) < 0) return std::nullopt;
  std::string start(kWord + key.size(), '\0');
  if (fields_size < start.size() || fields_size > fields_end) return false;
  if (pread(file, start.data(), start.size(), fields_end - fields_size) < 0) return std::nullopt;
  return wire::Reader(start).GetBytes() == key;
}

template std::string EncodeEntry(std::string_view, Manifest);
template std::string EncodeEntry(std::string_view, Translation);
template std::optional<Manifest> DecodeEntry(std::string_view, std::string);
template std::optional<Translation> DecodeEntry(std::string_view, std::string);

}  // namespace ptxd::client
