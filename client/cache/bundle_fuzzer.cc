// Reads any bytes as a bundle. `./dev fuzz bundle` runs it.

#include <cstdint>
#include <cstring>
#include <string>

#include "client/cache/sample.h"

// An input is read as it is, and also as places and bits to flip in a sound bundle, so no corpus is
// needed.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const auto kEntries = ptxd::client::SampleEntries();
  ptxd::client::ReadForged(kEntries, {data, size});
  std::string bytes = ptxd::client::EncodeBundle(kEntries);
  for (size_t i = 0; i + 3 <= size; i += 3) {
    uint16_t at = 0;
    std::memcpy(&at, data + i, sizeof at);
    bytes[at % bytes.size()] ^= data[i + 2];
  }
  ptxd::client::ReadForged(kEntries, bytes);
  return 0;
}
