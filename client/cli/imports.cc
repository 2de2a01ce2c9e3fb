#include "client/cli/imports.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "client/fatbin/elf.h"
#include "client/fatbin/elf_view.h"
#include "client/loader/runtime_symbols.h"

namespace ptxd::client {
namespace {

// Where each of our libraries keeps the functions that it lacks.
constexpr std::string_view kLackedSection = "ptxd_lacked";

bool IsApiName(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"cu", "cuda", "__cuda", "cublas", "nvml"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix) && name.size() > prefix.size() && name[prefix.size()] >= 'A' &&
           name[prefix.size()] <= 'Z';
  });
}

}  // namespace

Names ImportedFunctions(std::string_view file) {
  const fatbin::SymbolTable table = fatbin::ElfView(file).Symbols(SHT_DYNSYM);
  Names names;
  for (const Elf64_Sym& symbol : table.entries) {
    if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL &&
        IsApiName(table.Name(symbol))) {
      names.emplace(table.Name(symbol));
    }
  }
  return names;
}

// The linker brings in the whole runtime and leaves no list of what is used, so this looks in the
// rest of the code for the five bytes of a call or jump to each function.
Names CalledRuntimeFunctions(std::string_view file) {
  const fatbin::ElfView elf(file);
  const fatbin::SymbolTable table = elf.Symbols(SHT_SYMTAB);
  std::multimap<uint64_t, std::string_view> functions;
  uint64_t start = UINT64_MAX, end = 0;
  const auto extend = [&](const Elf64_Sym& symbol) {
    start = std::min(start, symbol.st_value);
    end = std::max(end, symbol.st_value + symbol.st_size);
  };
  loader::ForEachRuntimeFunction(table, [&](std::string_view name, const Elf64_Sym& symbol) {
    if (!IsApiName(name)) return;
    functions.emplace(symbol.st_value, name);
    if (name == "__cudaRegisterFatBinary" || name == "cudaMalloc") extend(symbol);
  });
  // A program's own functions with such names lie outside the runtime's code.
  for (const Elf64_Sym& symbol : table.entries) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const std::string_view name = table.Name(symbol);
    if (name.starts_with("libcudart_static_") || name.starts_with("__cudart")) extend(symbol);
  }

  Names names;
  for (const Elf64_Phdr& segment : elf.segments()) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::string_view code =
        file.substr(std::min<uint64_t>(segment.p_offset, file.size()), segment.p_filesz);
    for (size_t at = 0; at + 5 <= code.size(); ++at) {
      const uint64_t site = segment.p_vaddr + at;
      if ((code[at] != '\xe8' && code[at] != '\xe9') || (site >= start && site < end)) continue;
      int32_t distance = 0;
      std::memcpy(&distance, &code[at + 1], sizeof distance);
      const uint64_t target = site + 5 + distance;
      if (target < start || target >= end) continue;
      for (auto [next, last] = functions.equal_range(target); next != last; ++next) {
        names.emplace(next->second);
      }
    }
  }
  return names;
}

void Exports::Add(std::string_view file) {
  const fatbin::Bytes bytes(file);
  const auto elf = fatbin::Elf::Open(bytes, bytes.all());
  const fatbin::SymbolTable table = fatbin::ElfView(file).Symbols(SHT_DYNSYM);
  for (const Elf64_Sym& symbol : table.entries) {
    if (!elf.ok() || symbol.st_shndx == SHN_UNDEF || !IsApiName(table.Name(symbol))) continue;
    const auto section = elf->section(symbol.st_shndx);
    (section.ok() && section->name == kLackedSection ? lacked : working)
        .emplace(table.Name(symbol));
  }
}

}  // namespace ptxd::client
