#include "client/fatbin/samples.h"

#include <lz4.h>
#include <zstd.h>

#include <cstdio>
#include <cstring>

namespace ptxd::fatbin {
namespace {

template <typename T>
void Poke(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

std::string Compress(const std::string& text, Compression compression) {
  if (compression == Compression::kNone) return text;
  std::string out(text.size() * 2 + 256, '\0');
  out.resize(compression == Compression::kZstd
                 ? ZSTD_compress(out.data(), out.size(), text.data(), text.size(), 1)
                 : LZ4_compress_default(text.data(), out.data(), static_cast<int>(text.size()),
                                        static_cast<int>(out.size())));
  return out;
}

}  // namespace

std::string MakeFatbin(const std::vector<SampleEntry>& entries) {
  std::string fatbin(16, '\0');
  for (const SampleEntry& entry : entries) {
    const std::string text = entry.payload + '\0';
    std::string stored = Compress(text, entry.compression);
    std::string header(entry.cubin ? 64 : 80, '\0');
    uint64_t flags = entry.specific ? 0x100011 : 0x11;
    if (entry.compression != Compression::kNone) {
      flags |= entry.compression == Compression::kLz4 ? 0x2000 : 0x8000;
      Poke<uint32_t>(header, 16, stored.size());
      Poke<uint64_t>(header, 56, text.size());
    }
    stored.resize((stored.size() + 7) / 8 * 8);
    Poke<uint32_t>(header, 0, entry.cubin ? 0x01010002 : 0x01010001);
    Poke<uint32_t>(header, 4, header.size());
    Poke<uint64_t>(header, 8, stored.size());
    Poke<uint32_t>(header, 24, 0x0008'0001);  // Version 8.1.
    Poke<uint32_t>(header, 28, entry.sm);
    Poke<uint64_t>(header, 40, flags);
    fatbin += header + stored;
  }
  Poke<uint64_t>(fatbin, 0, 0x0010'0001'ba55ed50);
  Poke<uint64_t>(fatbin, 8, fatbin.size() - 16);
  return fatbin;
}

std::string MakeElf(const NamedBytes& sections, uint16_t type, uint16_t machine) {
  std::string file(sizeof(Elf64_Ehdr), '\0');
  std::string names(1, '\0');
  std::vector<Elf64_Shdr> headers(1);
  const auto add = [&](const std::string& name, const std::string& contents) {
    const auto name_offset = static_cast<uint32_t>(names.size());
    names += name + '\0';
    headers.push_back({.sh_name = name_offset,
                       .sh_type = SHT_PROGBITS,
                       .sh_offset = file.size(),
                       .sh_size = contents.size()});
    file += contents;
  };
  for (const auto& [name, contents] : sections) add(name, contents);
  add(".shstrtab", names);
  Poke(file, 0,
       Elf64_Ehdr{.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                  .e_type = type,
                  .e_machine = machine,
                  .e_shoff = file.size(),
                  .e_shentsize = sizeof(Elf64_Shdr),
                  .e_shnum = static_cast<uint16_t>(headers.size()),
                  .e_shstrndx = static_cast<uint16_t>(headers.size() - 1)});
  return file.append(reinterpret_cast<const char*>(headers.data()),
                     headers.size() * sizeof(Elf64_Shdr));
}

std::string MakeArchive(const NamedBytes& members) {
  const auto member = [](const std::string& name, const std::string& contents) {
    char header[80];
    std::snprintf(header, sizeof header, "%-48s%-10zu`\n", name.c_str(), contents.size());
    return header + contents + std::string(contents.size() % 2, '\n');
  };
  std::string long_names;
  std::string body;
  for (const auto& [name, contents] : members) {
    const bool fits = name.size() < 16;
    body += member(fits ? name + "/" : "/" + std::to_string(long_names.size()), contents);
    if (!fits) long_names += name + "/\n";
  }
  return "!<arch>\n" + member("/", std::string(4, '\0')) + member("//", long_names) + body;
}

std::string MakeCubin() { return MakeElf({{".text.kernel", "code"}}, ET_EXEC, EM_CUDA); }

std::vector<std::string> MakeSeeds() {
  const std::string text = ".version 8.0\n.target sm_80\n.entry a(){ret;}\n.entry b(){ret;}\n";
  const std::string run =
      MakeFatbin({{text, 80, Compression::kLz4}, {MakeCubin(), 80, Compression::kNone, true}}) +
      MakeFatbin({{text, 75}, {text, 86, Compression::kZstd}}) + MakeFatbin({{text}}) +
      MakeFatbin({{MakeCubin(), 80, Compression::kLz4, true}});
  const std::string object = MakeElf({{".nv_fatbin", run}}, ET_REL);
  return {run, object, MakeElf({{"__nv_relfatbin", run}}),
          MakeArchive({{"a_name_too_long_for_its_header.o", object}})};
}

}  // namespace ptxd::fatbin
