// Reads any bytes as a bundle.
//
//   ./dev bazel run --config=fuzz //client/cache:bundle_fuzzer -- -max_total_time=120

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "client/cache/sample.h"

namespace ptxd::client {
namespace {

const std::map<std::string, std::string> kEntries = SampleEntries();

// Makes the checksum at `end` right, or nothing behind one would be reached.
void Seal(std::string& bytes, size_t end) {
  if (end > bytes.size() || bytes.size() - end < sizeof(uint32_t)) return;
  const uint32_t crc = Crc32c(std::string_view(bytes).substr(0, end));
  std::memcpy(&bytes[end], &crc, sizeof crc);
}

void ReadEntry(std::string_view key, std::string entry) {
  Seal(entry, entry.size() - sizeof(uint32_t));
  const std::string once = Reencode(key, entry);
  if (!once.empty() && Reencode(key, once) != once) std::abort();
}

void ReadBundle(std::string bytes) {
  uint32_t count = 0;
  if (bytes.size() >= 16) std::memcpy(&count, &bytes[12], sizeof count);
  Seal(bytes, 16 + count * (kKeyBytes + 16));
  const std::vector<char> exact(bytes.begin(), bytes.end());
  const Result<Bundle> bundle = Bundle::Parse({exact.data(), exact.size()});
  if (!bundle.ok()) return;
  for (const auto& [key, original] : kEntries) {
    if (const auto entry = bundle->Find(key)) ReadEntry(key, std::string(*entry));
  }
}

}  // namespace
}  // namespace ptxd::client

// An input is read as it is, and also as places and bits to flip in a sound bundle, so no corpus is
// needed.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using ptxd::client::kEntries;
  ptxd::client::ReadBundle({data, size});
  std::string bytes = ptxd::client::EncodeBundle(kEntries);
  for (size_t i = 0; i + 3 <= size; i += 3) {
    uint16_t at = 0;
    std::memcpy(&at, data + i, sizeof at);
    bytes[at % bytes.size()] ^= data[i + 2];
  }
  ptxd::client::ReadBundle(bytes);
  return 0;
}
