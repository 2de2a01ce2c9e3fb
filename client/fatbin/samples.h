// Builds fatbins and the files that carry them, for tests.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "client/fatbin/fatbin.h"

namespace ptxd::fatbin {

struct SampleEntry {
  std::string payload;
  uint32_t sm = 80;
  Compression compression = Compression::kNone;
  bool cubin = false;
  bool specific = false;
};

// What a program registers.
struct SampleWrapper {
  uint32_t magic = 0x466243b1;
  uint32_t version = 1;
  const char* fatbin = nullptr;
  const char* const* objects = nullptr;
};

using NamedBytes = std::vector<std::pair<std::string, std::string>>;

std::string MakeFatbin(const std::vector<SampleEntry>& entries);
std::string MakeElf(const NamedBytes& sections, uint16_t type = ET_DYN,
                    uint16_t machine = EM_X86_64);
std::string MakeArchive(const NamedBytes& members);

// One with a kernel, as far as the reader looks.
std::string MakeCubin();

// Small files of every kind that the reader takes.
std::vector<std::string> MakeSeeds();

}  // namespace ptxd::fatbin
