#include "proto/elf.h"

#include <elf.h>

#include <cstdint>
#include <cstring>

namespace ptxd {
namespace {

std::optional<std::string_view> Slice(std::string_view file, uint64_t offset, uint64_t size) {
  if (offset > file.size() || size > file.size() - offset) return std::nullopt;
  return file.substr(offset, size);
}

template <typename T>
std::optional<T> ReadAt(std::string_view file, uint64_t offset) {
  const auto bytes = Slice(file, offset, sizeof(T));
  if (!bytes) return std::nullopt;
  T value;
  std::memcpy(&value, bytes->data(), sizeof value);
  return value;
}

}  // namespace

std::optional<std::string_view> FindElfSection(std::string_view elf, std::string_view name) {
  const auto header = ReadAt<Elf64_Ehdr>(elf, 0);
  if (!header || !elf.starts_with(ELFMAG "\2\1")) return std::nullopt;
  const auto table = Slice(elf, header->e_shoff, uint64_t{header->e_shnum} * sizeof(Elf64_Shdr));
  if (!table) return std::nullopt;
  const auto section = [&](uint64_t i) {
    return ReadAt<Elf64_Shdr>(*table, i * sizeof(Elf64_Shdr));
  };
  const auto names_header = section(header->e_shstrndx);
  if (!names_header) return std::nullopt;
  const auto names = Slice(elf, names_header->sh_offset, names_header->sh_size);
  if (!names) return std::nullopt;
  for (uint64_t i = 0; const auto candidate = section(i); ++i) {
    const auto text = Slice(*names, candidate->sh_name, name.size() + 1);
    if (text && text->starts_with(name) && text->back() == '\0') {
      return Slice(elf, candidate->sh_offset, candidate->sh_size);
    }
  }
  return std::nullopt;
}

}  // namespace ptxd
