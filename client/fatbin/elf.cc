#include "client/fatbin/elf.h"

#include <ar.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

namespace ptxd::fatbin {
namespace {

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

Elf::Elf(const Bytes& bytes, Extent file)
    : reader_(file.size,
              [bytes, file](uint64_t offset, uint64_t size, void* out) {
                const auto error = bytes.Read({file.offset + offset, size}, out);
                return error ? error->message : "";
              }),
      start_(file.offset) {}

Result<Elf> Elf::Open(const Bytes& bytes, Extent file) {
  Elf elf(bytes, file);
  if (std::string fault = elf.reader_.Open(); !fault.empty()) return Refuse(std::move(fault));
  return elf;
}

Result<Section> Elf::section(uint64_t index) const {
  ElfReader::Section found;
  if (std::string fault = reader_.ReadSection(index, found); !fault.empty()) {
    return Refuse(std::move(fault));
  }
  const Extent contents{start_ + found.header.sh_offset, found.stored_size};
  return Section{std::move(found.name), found.header, contents.size == 0 ? Extent() : contents};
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
