#include "client/fatbin/elf.h"

#include <ar.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

namespace ptxd::fatbin {
namespace {

constexpr std::string_view kElfFile = "the ELF file";

std::optional<uint64_t> Decimal(std::string_view text) {
  uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) return std::nullopt;
  return value;
}

}  // namespace

Result<std::string> ReadString(const Bytes& bytes, Extent table, uint64_t offset, uint64_t limit) {
  if (offset > table.size) return Refuse("a name lies outside its string table");
  auto text = bytes.Read({table.offset + offset, std::min(limit, table.size - offset)});
  if (text.ok()) text->resize(std::strlen(text->c_str()));
  return text;
}

Result<Elf> Elf::Open(const Bytes& bytes, Extent file) {
  Elf elf(bytes, file);
  const auto header = bytes.Get<Elf64_Ehdr>(file, 0, kElfFile);
  if (!header.ok()) return header.error();
  elf.header_ = *header;
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB ||
      header->e_shoff == 0) {
    return elf;
  }
  // Numbers too large for the file's header are in the first section's.
  const auto first = bytes.Get<Elf64_Shdr>(file, header->e_shoff, kElfFile);
  if (!first.ok()) return first.error();
  elf.section_count_ = header->e_shnum != 0 ? header->e_shnum : first->sh_size;
  if (elf.section_count_ > (file.size - header->e_shoff) / sizeof(Elf64_Shdr)) {
    return Truncated(kElfFile);
  }
  const auto names =
      elf.Unnamed(header->e_shstrndx != SHN_XINDEX ? header->e_shstrndx : first->sh_link);
  if (!names.ok()) return names.error();
  elf.names_ = names->contents;
  return elf;
}

Result<Section> Elf::Unnamed(uint64_t index) const {
  if (index >= section_count_) return Refuse("the ELF file names a section that it lacks");
  const auto header =
      bytes_.Get<Elf64_Shdr>(file_, header_.e_shoff + index * sizeof(Elf64_Shdr), kElfFile);
  if (!header.ok()) return header.error();
  if (header->sh_type == SHT_NULL || header->sh_type == SHT_NOBITS) return Section{"", *header};
  if (!file_.Holds(header->sh_offset, header->sh_size)) return Truncated(kElfFile);
  return Section{"", *header, {file_.offset + header->sh_offset, header->sh_size}};
}

Result<Section> Elf::section(uint64_t index) const {
  auto section = Unnamed(index);
  if (!section.ok()) return section;
  auto name = ReadString(bytes_, names_, section->header.sh_name, 31);
  if (!name.ok()) return name.error();
  section->name = std::move(*name);
  return section;
}

std::optional<Error> ForEachMember(const Bytes& archive, const MemberVisitor& visit) {
  const Extent all = archive.all();
  Extent long_names;
  for (uint64_t at = kArchiveMagic.size(); at < all.size;) {
    const auto header = archive.Get<ar_hdr>(all, at, "the archive");
    if (!header.ok()) return header.error();
    const auto size = Decimal({header->ar_size, sizeof header->ar_size});
    if (!size || std::memcmp(header->ar_fmag, ARFMAG, 2) != 0) {
      return Refuse("the archive is damaged at offset " + std::to_string(at));
    }
    const Extent contents{at + sizeof(ar_hdr), *size};
    if (!all.Holds(contents.offset, contents.size)) return Truncated("the archive");
    at = contents.end() + contents.end() % 2;

    std::string name(header->ar_name, sizeof header->ar_name);
    if (name.starts_with("//")) long_names = contents;
    if (name.starts_with('/')) {
      const auto offset = Decimal(std::string_view(name).substr(1));
      if (!offset) continue;
      auto full = ReadString(archive, long_names, *offset, 255);
      if (!full.ok()) return full.error();
      name = std::move(*full);
    }
    name.resize(std::min(name.find('\n'), name.size()));
    name.resize(name.find_last_not_of("/ ") + 1);
    if (auto error = visit(name, contents)) return error;
  }
  return std::nullopt;
}

}  // namespace ptxd::fatbin
