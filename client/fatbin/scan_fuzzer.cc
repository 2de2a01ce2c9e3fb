#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "client/fatbin/samples.h"
#include "client/fatbin/scan.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// Now and then starts again from a sound file, so that it needs no corpus.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  static const std::vector<std::string> kSeeds = ptxd::fatbin::MakeSeeds();
  if (seed % 256 < kSeeds.size()) {
    size = kSeeds[seed % 256].copy(reinterpret_cast<char*>(data), max_size);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fatbin = ptxd::fatbin;
  const fatbin::Bytes bytes({reinterpret_cast<const char*>(data), size});
  fatbin::ForEachModule(bytes, 86, [&](const fatbin::Module& module) {
    for (const fatbin::Entry& part : module.parts) {
      if (!bytes.all().Holds(part.stored.offset, part.stored.size)) __builtin_trap();
    }
    const auto text = fatbin::ReadPtx(bytes, module.parts);
    if (text.ok() && text->ends_with('\0')) __builtin_trap();
  });
  return 0;
}
