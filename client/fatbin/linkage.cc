#include "client/fatbin/linkage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/fatbin/elf.h"
#include "client/loader/runtime_symbols.h"

namespace ptxd::fatbin {
namespace {

// The runtime holds the names of its errors, and that of the call by which it starts.
bool HoldsRuntimeStrings(std::string_view file) {
  const Bytes bytes(file);
  const auto elf = Elf::Open(bytes, bytes.all());
  for (uint64_t i = 0; elf.ok() && i < elf->section_count(); ++i) {
    const auto section = elf->section(i);
    if (!section.ok() || section->name != ".rodata") continue;
    const auto holds = [&](std::string_view text) {
      return memmem(file.data() + section->contents.offset, section->contents.size, text.data(),
                    text.size()) != nullptr;
    };
    return holds("cudaErrorInsufficientDriver") && holds("cuGetExportTable");
  }
  return false;
}

}  // namespace

Mapping::Mapping(const std::string& path) {
  const client::Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd.get(), 0);
  if (start == MAP_FAILED) return;
  bytes_ = {static_cast<const char*>(start), static_cast<size_t>(status.st_size)};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::optional<StaticRuntime> FindStaticRuntime(std::string_view file) {
  const ElfView elf(file);
  const SymbolTable dynamic = elf.Symbols(SHT_DYNSYM);
  if (dynamic.Find("dlopen", /*defined=*/false) == nullptr) return std::nullopt;
  loader::RuntimeVersion version;
  loader::ForEachRuntimeFunction(elf.Symbols(SHT_SYMTAB),
                                 [&](const char* name, const Elf64_Sym&) { version.See(name); });
  if (version.major() != 0) return StaticRuntime{version.major()};
  // Bindings to the shared runtime can hold those strings too.
  if (dynamic.Find("__cudaRegisterFatBinary", /*defined=*/false) != nullptr) return std::nullopt;
  return HoldsRuntimeStrings(file) ? std::optional(StaticRuntime()) : std::nullopt;
}

std::string DescribeObstacle(const StaticRuntime& runtime, std::string_view path) {
  if (runtime.major >= loader::kOldestRuntime) return "";
  if (runtime.major != 0) {
    return client::Printable(path) +
           " has the runtime of CUDA 10 or older built in. "
           "Use a build for CUDA 12 or 13";
  }
  return client::Printable(path) +
         " has NVIDIA's static CUDA runtime built in, and is stripped of the symbols by which ptxd "
         "replaces it. Use a build that is not stripped, or ask whoever makes it "
         "for one that is linked with nvcc -cudart shared (in CMake, "
         "-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared)";
}

}  // namespace ptxd::fatbin
