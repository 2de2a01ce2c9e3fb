#include "proto/elf.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace ptxd {
namespace {

constexpr const char* kTruncated = "the ELF file is truncated";
constexpr uint64_t kMaxNameBytes = 31;

}  // namespace

bool ElfReader::Holds(uint64_t offset, uint64_t size) const {
  return offset <= size_ && size <= size_ - offset;
}

std::string ElfReader::Copy(uint64_t offset, auto& out) const {
  return Holds(offset, sizeof out) ? read_(offset, sizeof out, &out) : kTruncated;
}

std::string ElfReader::Open() {
  if (std::string fault = Copy(0, header_); !fault.empty()) return fault;
  if (std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0 ||
      header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB ||
      header_.e_shoff == 0) {
    return "";
  }
  // Numbers too large for the file's header are in the first section's.
  Elf64_Shdr first{};
  if (std::string fault = Copy(header_.e_shoff, first); !fault.empty()) return fault;
  const uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
  if (count > (size_ - header_.e_shoff) / sizeof first) return kTruncated;
  section_count_ = count;
  return ReadUnnamed(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link, names_);
}

std::string ElfReader::ReadUnnamed(uint64_t index, Section& section) const {
  if (index >= section_count_) return "the ELF file names a section that it lacks";
  Elf64_Shdr& header = section.header;
  std::string fault = Copy(header_.e_shoff + index * sizeof header, header);
  section.stored_size = 0;
  if (!fault.empty() || header.sh_type == SHT_NULL || header.sh_type == SHT_NOBITS) return fault;
  if (!Holds(header.sh_offset, header.sh_size)) return kTruncated;
  section.stored_size = header.sh_size;
  return "";
}

std::string ElfReader::ReadSection(uint64_t index, Section& section) const {
  std::string fault = ReadUnnamed(index, section);
  if (!fault.empty()) return fault;
  const uint64_t start = section.header.sh_name;
  if (start > names_.stored_size) return "a name lies outside its string table";
  std::array<char, kMaxNameBytes + 1> name{};
  if (const uint64_t size = std::min(kMaxNameBytes, names_.stored_size - start); size > 0) {
    fault = read_(names_.header.sh_offset + start, size, name.data());
  }
  section.name = name.data();
  return fault;
}

std::optional<std::string_view> FindElfSection(std::string_view elf, std::string_view name) {
  ElfReader reader(elf.size(), [elf](uint64_t offset, uint64_t size, void* out) {
    elf.copy(static_cast<char*>(out), size, offset);
    return std::string();
  });
  if (!reader.Open().empty()) return std::nullopt;
  ElfReader::Section section;
  for (uint64_t i = 0; reader.ReadSection(i, section).empty(); ++i) {
    if (section.name != name) continue;
    return section.stored_size == 0 ? ""
                                    : elf.substr(section.header.sh_offset, section.stored_size);
  }
  return std::nullopt;
}

}  // namespace ptxd
