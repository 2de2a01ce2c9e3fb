// The sections of 64-bit little-endian ELF files, for code that cannot link LLVM.
#pragma once

#include <elf.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ptxd {

// Reads piece by piece, so the file need not be in memory. A function that gives a string gives
// what is wrong, or an empty one.
class ElfReader {
 public:
  // Copies bytes that lie within the file.
  using Read = std::function<std::string(uint64_t offset, uint64_t size, void* out)>;

  struct Section {
    // Its first 31 bytes.
    std::string name;
    Elf64_Shdr header{};
    // What it takes in the file, from `header.sh_offset` on.
    uint64_t stored_size = 0;
  };

  ElfReader(uint64_t size, Read read) : size_(size), read_(std::move(read)) {}

  // Comes first. Any other kind of file has no sections.
  [[nodiscard]] std::string Open();
  [[nodiscard]] std::string ReadSection(uint64_t index, Section& section) const;

  const Elf64_Ehdr& header() const { return header_; }
  uint64_t section_count() const { return section_count_; }

 private:
  bool Holds(uint64_t offset, uint64_t size) const;
  std::string Copy(uint64_t offset, auto& out) const;
  std::string ReadUnnamed(uint64_t index, Section& section) const;

  uint64_t size_;
  Read read_;
  Elf64_Ehdr header_{};
  uint64_t section_count_ = 0;
  Section names_;
};

// The bytes of the first section of that name. Nothing if there is none or the file is damaged.
std::optional<std::string_view> FindElfSection(std::string_view elf, std::string_view name);

}  // namespace ptxd
