#include "client/fatbin/cubin.h"

#include <cstring>
#include <vector>

namespace ptxd::fatbin {
namespace {

// Such cubins are stored in programs' caches, so another layout needs another name.
constexpr std::string_view kSectionName = ".ptxd.ptx.1";

}  // namespace

// The new section, the section names and the section table go after the cubin, which stays whole.
std::string AddPtxToCubin(std::string_view cubin, std::string_view ptx) {
  std::string image(cubin);
  const Bytes bytes(cubin);
  const auto elf = Elf::Open(bytes, bytes.all());
  if (!cubin.starts_with(kElfMagic) || !elf.ok() || elf->header().e_machine != EM_CUDA ||
      elf->section_count() == 0) {
    return image;
  }
  Elf64_Ehdr header = elf->header();
  std::vector<Elf64_Shdr> sections(elf->section_count());
  std::memcpy(sections.data(), cubin.data() + header.e_shoff, sections.size() * sizeof(Elf64_Shdr));

  Elf64_Shdr& names =
      sections[header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : sections[0].sh_link];
  if (!bytes.all().Holds(names.sh_offset, names.sh_size)) return image;
  Elf64_Shdr added{.sh_name = static_cast<uint32_t>(names.sh_size),
                   .sh_type = SHT_PROGBITS,
                   .sh_size = TrimPtx(ptx).size(),
                   .sh_addralign = 1};
  image.append(cubin.substr(names.sh_offset, names.sh_size)).append(kSectionName).push_back('\0');
  names.sh_offset = cubin.size();
  names.sh_size = image.size() - cubin.size();
  added.sh_offset = image.size();
  image.append(TrimPtx(ptx));
  sections.push_back(added);

  image.append(alignof(Elf64_Shdr) - image.size() % alignof(Elf64_Shdr), '\0');
  header.e_shoff = image.size();
  header.e_shnum = sections.size() < SHN_LORESERVE ? sections.size() : 0;
  if (header.e_shnum == 0) sections[0].sh_size = sections.size();
  image.append(reinterpret_cast<const char*>(sections.data()),
               sections.size() * sizeof(Elf64_Shdr));
  std::memcpy(image.data(), &header, sizeof header);
  // CuPy drops the last byte, which it takes for a NUL.
  return image + '\0';
}

// A linker may have copied its inputs' sections, and ours comes after those.
std::optional<Entry> FindPtxInCubin(const Elf& cubin) {
  if (cubin.section_count() == 0) return std::nullopt;
  const auto last = cubin.section(cubin.section_count() - 1);
  if (!last.ok() || last->name != kSectionName) return std::nullopt;
  return Entry{.stored = last->contents, .size = last->contents.size};
}

std::string_view CubinAt(const char* start) {
  // Looks no further than a NUL until it is sure that a header is there.
  if (std::strncmp(start, ELFMAG "\2\1\1", EI_OSABI) != 0) return {};
  Elf64_Ehdr header;
  std::memcpy(&header, start, sizeof header);
  // No mapping is this large, so only a damaged header is cut short.
  constexpr uint64_t kMaxBytes = uint64_t{1} << 32;
  if (header.e_machine != EM_CUDA || header.e_shoff == 0 || header.e_shoff > kMaxBytes) return {};
  Elf64_Shdr first;
  std::memcpy(&first, start + header.e_shoff, sizeof first);
  const uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size % kMaxBytes;
  return {start, header.e_shoff + count * sizeof(Elf64_Shdr)};
}

}  // namespace ptxd::fatbin
