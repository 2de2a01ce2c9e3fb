// The segments and symbols of an ELF file that is mapped whole. Unlike `Elf` it copies nothing and
// allocates nothing, so it can go through a million symbols, and work where there is no C library.
#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace ptxd::fatbin {

struct SymbolTable {
  std::span<const Elf64_Sym> entries;
  // Ends in a NUL, if there are entries.
  std::span<const char> names;
  // Of the entries, if they are loaded with the file.
  uint64_t address = 0;

  const char* Name(const Elf64_Sym& symbol) const {
    return symbol.st_name < names.size() ? &names[symbol.st_name] : "";
  }

  // Null if there is none of that name that is defined or, if not `defined`, imported.
  const Elf64_Sym* Find(std::string_view name, bool defined = true) const {
    for (const Elf64_Sym& symbol : entries) {
      if ((symbol.st_shndx != SHN_UNDEF) != defined) continue;
      if (*Name(symbol) == name.front() && Name(symbol) == name) return &symbol;
    }
    return nullptr;
  }
};

// Whatever is damaged, or not for x86-64, reads as empty.
class ElfView {
 public:
  explicit ElfView(std::string_view file) : file_(file) {
    const auto header = Array<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
    if (header.empty() || !file.starts_with(ELFMAG) || header[0].e_ident[EI_CLASS] != ELFCLASS64 ||
        header[0].e_machine != EM_X86_64) {
      return;
    }
    segments_ = Array<Elf64_Phdr>(header[0].e_phoff, header[0].e_phnum * sizeof(Elf64_Phdr));
    sections_ = Array<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  }

  std::span<const Elf64_Phdr> segments() const { return segments_; }

  // The first of a type, or null.
  const Elf64_Phdr* Segment(uint32_t type) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == type) return &segment;
    }
    return nullptr;
  }

  // `type` is SHT_SYMTAB or SHT_DYNSYM.
  SymbolTable Symbols(uint32_t type) const {
    const auto table = WithNames<Elf64_Sym>(type);
    return {table.entries, table.names, table.address};
  }

  // Empty if it has none.
  std::string_view Soname() const {
    const auto [entries, names, address] = WithNames<Elf64_Dyn>(SHT_DYNAMIC);
    for (const Elf64_Dyn& entry : entries) {
      if (entry.d_tag == DT_SONAME && entry.d_un.d_val < names.size()) {
        return &names[entry.d_un.d_val];
      }
    }
    return {};
  }

 private:
  template <typename T>
  struct Named {
    std::span<const T> entries;
    std::span<const char> names;
    uint64_t address = 0;
  };

  template <typename T>
  std::span<const T> Array(uint64_t offset, uint64_t bytes) const {
    if (offset > file_.size() || bytes > file_.size() - offset || offset % alignof(T) != 0) {
      return {};
    }
    return {reinterpret_cast<const T*>(file_.data() + offset), bytes / sizeof(T)};
  }

  template <typename T>
  Named<T> WithNames(uint32_t type) const {
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != type || section.sh_link >= sections_.size()) continue;
      const Elf64_Shdr& strings = sections_[section.sh_link];
      const auto names = Array<char>(strings.sh_offset, strings.sh_size);
      if (names.empty() || names.back() != '\0') break;
      return {Array<T>(section.sh_offset, section.sh_size), names, section.sh_addr};
    }
    return {};
  }

  std::string_view file_;
  std::span<const Elf64_Phdr> segments_;
  std::span<const Elf64_Shdr> sections_;
};

}  // namespace ptxd::fatbin
