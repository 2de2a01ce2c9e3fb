#include "tests/gpu/loader/code_object.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

namespace ptxd::test_gpu {
namespace {

constexpr u16 kAmdgpuMachine = 224;
constexpr u8 kHsaAbi = 64;
constexpr u32 kMetadataNote = 32;
constexpr u64 kPageBytes = 4096;
constexpr u64 kMaxImageBytes = u64{4} << 30;

enum Relocation { kAbsoluteLow = 1, kAbsoluteHigh = 2, kAbsolute64 = 3, kRelative64 = 13 };

void CheckHeader(const Elf64_Ehdr& header, const Target& target) {
  if (header.e_machine != kAmdgpuMachine || header.e_ident[EI_OSABI] != kHsaAbi ||
      header.e_type != ET_DYN) {
    throw LoadError("it is not a linked code object for AMD's HSA");
  }
  const int version = header.e_ident[EI_ABIVERSION] + 2;
  if (version < 4 || version > 6) throw LoadError("its version is not 4, 5 or 6");
  constexpr u32 kOff = 2;
  constexpr u32 kOn = 3;
  const u32 xnack = Field(header.e_flags, 8, 2);
  const u32 sramecc = Field(header.e_flags, 10, 2);
  if (Field(header.e_flags, 0, 8) != target.elf_machine || xnack == kOn || sramecc == kOff) {
    throw WrongTarget("it is not for " + std::string(target.name) + std::string(target.features));
  }
}

}  // namespace

class CodeObject::File {
 public:
  explicit File(const void* bytes) : bytes_(static_cast<const char*>(bytes)) {
    if (std::strncmp(bytes_, ELFMAG, SELFMAG) != 0) throw LoadError("it is not an ELF file");
  }

  const char* At(u64 offset) const { return bytes_ + offset; }

  // Copies, because the file need not be aligned.
  template <typename T>
  std::vector<T> Table(u64 offset, u64 count) const {
    std::vector<T> table(count);
    std::copy_n(At(offset), count * sizeof(T), reinterpret_cast<char*>(table.data()));
    return table;
  }
  template <typename T>
  std::vector<T> Entries(const Elf64_Shdr& section) const {
    return Table<T>(section.sh_offset, section.sh_size / sizeof(T));
  }

  Elf64_Ehdr header() const { return Table<Elf64_Ehdr>(0, 1)[0]; }
  auto segments() const { return Table<Elf64_Phdr>(header().e_phoff, header().e_phnum); }
  auto sections() const { return Table<Elf64_Shdr>(header().e_shoff, header().e_shnum); }

 private:
  const char* bytes_;
};

CodeObject::CodeObject(const void* file, const Target& target, int device, AddressSpace& space) {
  const File elf(file);
  CheckHeader(elf.header(), target);
  LoadSegments(elf, target, device, space);
  Link(elf);
  ReadKernels(elf);
  for (auto& [name, kernel] : kernels_) kernel.target = &target;
}

void CodeObject::LoadSegments(const File& file, const Target& target, int device,
                              AddressSpace& space) {
  std::vector<Elf64_Phdr> segments = file.segments();
  std::erase_if(segments, [](const Elf64_Phdr& s) { return s.p_type != PT_LOAD || !s.p_memsz; });
  for (const Elf64_Phdr& segment : segments) {
    if (std::max(segment.p_vaddr, segment.p_memsz) > kMaxImageBytes ||
        segment.p_filesz > segment.p_memsz) {
      throw LoadError("a segment is damaged or larger than 4 GiB");
    }
    size_ = std::max(size_, segment.p_vaddr + segment.p_memsz);
  }
  storage_.resize(size_ + 2 * kPageBytes);
  base_ = RoundUp(AddressOf(storage_.data()), kPageBytes);
  for (const Elf64_Phdr& segment : segments) {
    Region region = {.base = base_ + segment.p_vaddr,
                     .size = segment.p_memsz,
                     .device = device,
                     .writable = (segment.p_flags & PF_W) != 0};
    std::memcpy(PointerTo(region.base), file.At(segment.p_offset), segment.p_filesz);
    if (segment.p_flags & PF_X) {
      region.code = &code_.emplace_back(target, base_, region.base, region.size);
    }
    if (!segments_.emplace_back(space.Map(region))) throw LoadError("its segments overlap");
  }
}

void CodeObject::Link(const File& file) {
  const std::vector<Elf64_Shdr> sections = file.sections();
  const auto table = std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    throw LoadError("it has no dynamic symbols");
  }
  std::vector<u64> addresses;
  for (const Elf64_Sym& symbol : file.Entries<Elf64_Sym>(*table)) {
    const std::string name = file.At(sections[table->sh_link].sh_offset + symbol.st_name);
    if (symbol.st_shndx == SHN_UNDEF && !name.empty()) {
      throw LoadError("symbol '" + name + "' is undefined");
    }
    const bool absolute = symbol.st_shndx == SHN_ABS || symbol.st_shndx == SHN_UNDEF;
    addresses.push_back(symbol.st_value + (absolute ? 0 : base_));
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || absolute) continue;
    if (!Region{.size = size_}.Holds(symbol.st_value, symbol.st_size)) {
      throw LoadError("symbol '" + name + "' is outside its segments");
    }
    variables_[name] = {addresses.back(), symbol.st_size};
  }

  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC)) continue;
    for (const Elf64_Rela& relocation : file.Entries<Elf64_Rela>(section)) {
      const u32 type = ELF64_R_TYPE(relocation.r_info);
      const u32 symbol = ELF64_R_SYM(relocation.r_info);
      const size_t bytes = type == kAbsolute64 || type == kRelative64 ? 8 : 4;
      if ((bytes == 4 && type != kAbsoluteLow && type != kAbsoluteHigh) ||
          symbol >= addresses.size() || !Region{.size = size_}.Holds(relocation.r_offset, bytes)) {
        throw LoadError("a relocation of type " + std::to_string(type) + " cannot be applied");
      }
      u64 value = (type == kRelative64 ? base_ : addresses[symbol]) + relocation.r_addend;
      if (type == kAbsoluteHigh) value >>= 32;
      std::memcpy(PointerTo(base_ + relocation.r_offset), &value, bytes);
    }
  }
}

void CodeObject::ReadKernels(const File& file) {
  for (const Elf64_Phdr& segment : file.segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const u64 end = segment.p_offset + segment.p_filesz;
    for (u64 at = segment.p_offset; at + sizeof(Elf64_Nhdr) <= end;) {
      const Elf64_Nhdr note = file.Table<Elf64_Nhdr>(at, 1)[0];
      const u64 owner = at + sizeof note;
      const u64 contents = owner + RoundUp(note.n_namesz, 4);
      at = contents + RoundUp(note.n_descsz, 4);
      if (contents + note.n_descsz > end) throw LoadError("a note is damaged");
      if (note.n_type != kMetadataNote || std::string_view(file.At(owner)) != "AMDGPU") continue;
      for (Kernel& kernel : ReadMetadata({file.At(contents), note.n_descsz})) {
        const Variable* descriptor = FindVariable(kernel.symbol);
        if (descriptor == nullptr || descriptor->size != sizeof kernel.descriptor) {
          throw LoadError("kernel '" + kernel.name + "' has no descriptor");
        }
        kernel.descriptor_address = descriptor->address;
        std::memcpy(&kernel.descriptor, PointerTo(descriptor->address), descriptor->size);
        kernels_.emplace(std::string(kernel.name), std::move(kernel));
      }
    }
  }
}

const Kernel* CodeObject::FindKernel(const std::string& name) const {
  const auto found = kernels_.find(name);
  return found == kernels_.end() ? nullptr : &found->second;
}

const CodeObject::Variable* CodeObject::FindVariable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

}  // namespace ptxd::test_gpu
