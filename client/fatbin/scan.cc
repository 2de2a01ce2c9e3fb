#include "client/fatbin/scan.h"

#include <algorithm>
#include <utility>

#include "client/common/diagnostics.h"
#include "client/fatbin/cubin.h"
#include "client/fatbin/elf.h"

namespace ptxd::fatbin {
namespace {

// One file, or one member of an archive.
class Scanner {
 public:
  Scanner(const Bytes& bytes, uint32_t capability, std::string member,
          const std::function<void(Module)>& visit)
      : bytes_(bytes), capability_(capability), member_(std::move(member)), visit_(visit) {}

  std::optional<Error> Scan(Extent file) {
    const auto start = bytes_.Read({file.offset, std::min<uint64_t>(file.size, 4)});
    if (!start.ok()) return start.error();
    if (*start == kElfMagic) return ScanElf(file);
    if (*start == kMagic) return ForEachFatbin(file, [&](const Fatbin& found) { Add(found); });
    return std::nullopt;
  }

 private:
  void Add(std::vector<Entry> parts) {
    visit_({member_ + "#" + std::to_string(++count_), std::move(parts)});
  }

  void Add(const Fatbin& fatbin) {
    if (fatbin.ptx) return Add(std::vector{*fatbin.ptx});
    // The machine code that was linked from the -rdc objects has no PTX of its own.
    if (!has_linked_ptx_ && !IsEmpty(bytes_, fatbin)) Add(std::vector<Entry>());
  }

  std::optional<Error> ForEachFatbin(Extent run, const std::function<void(const Fatbin&)>& visit) {
    while (run.size > 0) {
      // A linker pads with zeros.
      const auto next = bytes_.Read({run.offset, std::min<uint64_t>(run.size, 256)});
      if (!next.ok()) return next.error();
      uint64_t skip = std::min(next->find_first_not_of('\0'), next->size());
      if (skip == 0) {
        const auto fatbin = ReadFatbin(bytes_, run, capability_);
        if (!fatbin.ok()) return fatbin.error();
        visit(*fatbin);
        skip = fatbin->size;
      }
      run = {run.offset + skip, run.size - skip};
    }
    return std::nullopt;
  }

  std::optional<Error> ScanSections(const Elf& elf, Extent file, std::string_view name,
                                    const std::function<void(const Fatbin&)>& visit) {
    uint64_t total = 0;
    for (uint64_t i = 0; i < elf.section_count(); ++i) {
      const auto section = elf.section(i);
      if (!section.ok()) return section.error();
      if (section->name != name) continue;
      total += section->contents.size;
      if (total > file.size) return Refuse("the ELF file's sections overlap");
      if (auto error = ForEachFatbin(section->contents, visit)) return error;
    }
    return std::nullopt;
  }

  std::optional<Error> ScanElf(Extent file) {
    const auto elf = Elf::Open(bytes_, file);
    if (!elf.ok()) return elf.error();
    if (elf->header().e_machine == EM_CUDA) {
      const std::optional<Entry> ptx = FindPtxInCubin(*elf);
      Add(ptx ? std::vector{*ptx} : std::vector<Entry>());
      return std::nullopt;
    }
    std::vector<Entry> linked;
    auto error = ScanSections(*elf, file, "__nv_relfatbin", [&](const Fatbin& found) {
      if (found.ptx && elf->header().e_type != ET_REL) return linked.push_back(*found.ptx);
      Add(found);
    });
    if (error) return error;
    has_linked_ptx_ = !linked.empty();
    if (has_linked_ptx_) Add(std::move(linked));
    return ScanSections(*elf, file, ".nv_fatbin", [&](const Fatbin& found) { Add(found); });
  }

  const Bytes& bytes_;
  const uint32_t capability_;
  const std::string member_;
  const std::function<void(Module)>& visit_;
  uint64_t count_ = 0;
  bool has_linked_ptx_ = false;
};

}  // namespace

bool IsBinary(std::string_view start) {
  return start.starts_with(kMagic) || start.starts_with(kElfMagic) ||
         start.starts_with(kArchiveMagic) || start.starts_with(kThinArchiveMagic);
}

std::optional<Error> ForEachModule(const Bytes& file, uint32_t capability,
                                   const std::function<void(Module)>& visit) {
  const auto start = file.Read({0, std::min<uint64_t>(file.all().size, kArchiveMagic.size())});
  if (!start.ok()) return start.error();
  if (*start == kThinArchiveMagic) {
    return Refuse("a thin archive holds no code. Name its object files instead");
  }
  if (*start != kArchiveMagic) return Scanner(file, capability, "", visit).Scan(file.all());
  return ForEachMember(file, [&](const std::string& name, Extent contents) {
    auto error = Scanner(file, capability, "(" + name + ")", visit).Scan(contents);
    if (error) error->message = "in " + client::Printable(name) + ", " + error->message;
    return error;
  });
}

}  // namespace ptxd::fatbin
