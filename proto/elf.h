// Section look-up in 64-bit little-endian ELF files, for code that cannot link LLVM.
#pragma once

#include <optional>
#include <string_view>

namespace ptxd {

// The bytes of the first section of that name. Nothing if there is none or the file is damaged.
std::optional<std::string_view> FindElfSection(std::string_view elf, std::string_view name);

}  // namespace ptxd
