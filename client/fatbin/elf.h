// The sections of an ELF file, and the members of an archive.
#pragma once

#include <elf.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "client/fatbin/bytes.h"
#include "proto/elf.h"

namespace ptxd::fatbin {

inline constexpr std::string_view kElfMagic = ELFMAG;
inline constexpr std::string_view kArchiveMagic = "!<arch>\n";
inline constexpr std::string_view kThinArchiveMagic = "!<thin>\n";

struct Section {
  // Its first 31 bytes.
  std::string name;
  Elf64_Shdr header;
  // Within the `Bytes`. Empty if the section takes no room in the file.
  Extent contents;
};

class Elf {
 public:
  // Anything but a 64-bit little-endian file comes back with no sections.
  static Result<Elf> Open(const Bytes& bytes, Extent file);

  const Elf64_Ehdr& header() const { return reader_.header(); }
  uint64_t section_count() const { return reader_.section_count(); }
  Result<Section> section(uint64_t index) const;

 private:
  Elf(const Bytes& bytes, Extent file);

  ElfReader reader_;
  uint64_t start_;
};

// The NUL-terminated string at `offset` in a table, cut to `limit` bytes.
Result<std::string> ReadString(const Bytes& bytes, Extent table, uint64_t offset, uint64_t limit);

using MemberVisitor = std::function<std::optional<Error>(const std::string& name, Extent contents)>;

// Reads GNU's format. Stops at the first error.
std::optional<Error> ForEachMember(const Bytes& archive, const MemberVisitor& visit);

}  // namespace ptxd::fatbin
