#include "client/loader/compilers.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "client/compilers/hooks.h"
#include "client/loader/lazy.h"
#include "client/loader/library_name.h"
#include "client/loader/system.h"

namespace ptxd::loader {
namespace {

using compilers::Function;
using compilers::Originals;

// Passes `originals` as the sixth argument.
struct Thunk {
  static constexpr size_t kLoadBytes = 10;

  Originals originals;
  char code[kLoadBytes + LazyLibrary::kJumpBytes];
};

// nvJitLink exports each function once more for each release, as __nvJitLinkCreate_12_9.
const Function* FindFunction(const fatbin::SymbolTable& table, const Elf64_Sym& symbol) {
  if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return nullptr;
  std::string_view name = table.Name(symbol);
  if (name.starts_with("__")) name = Before(From(name, 2), name.find('_', 2) - 2);
  for (const Function& function : compilers::kFunctions) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

}  // namespace

void WrapCompilerProgram() {
  const Text program = ReadLink("/proc/self/exe");
  const std::string_view name = FileName(program.view());
  // Triton has a ptxas-blackwell too.
  if (name != "nvcc" && name != "nvlink" && name != "ptxas" && !name.starts_with("ptxas-")) return;
  Text id;
  id.AppendNumber(Syscall(SYS_getpid));
  const char* real = FindVariable(compilers::kRealVariable);
  if (real != nullptr && real == id.view()) return;
  const Text wrapper({process.root, compilers::kWrapperProgram});
  Replace(wrapper.c_str(), {wrapper.c_str(), program.c_str()}, nullptr);
  Say({"cannot run ", wrapper.view(), ", so the cubins of ", name, " will hold no PTX"});
}

// The dynamic symbols are changed and not the code, so the wrappers can still call it.
void WrapCompilerLibrary(const Object& library) {
  const std::string_view stem = ParseLibraryName(library.elf.Soname()).stem;
  if (stem != "libnvrtc" && stem != "libnvrtc.alt" && stem != "libnvJitLink") return;
  static constinit LazyLibrary* wrappers = nullptr;
  if (wrappers == nullptr) wrappers = LazyLibrary::New({compilers::kWrapperLibrary});

  const uintptr_t base = library.map.l_addr;
  const fatbin::SymbolTable table = library.elf.Symbols(SHT_DYNSYM);
  Originals originals{};
  size_t count = 0;
  for (const Elf64_Sym& symbol : table.entries) {
    if (const Function* function = FindFunction(table, symbol)) {
      originals.at[static_cast<size_t>(function->call)] = base + symbol.st_value;
      ++count;
    }
  }
  const uintptr_t end = table.address + table.entries.size_bytes();
  if (count == 0 || !SetWritable(library, table.address, end, true)) return;

  auto* const thunks = static_cast<Thunk*>(Allocate(count * sizeof(Thunk)));
  Thunk* thunk = thunks;
  for (Elf64_Sym& symbol :
       std::span(reinterpret_cast<Elf64_Sym*>(base + table.address), table.entries.size())) {
    const Function* function = FindFunction(table, symbol);
    const auto* slot = function ? wrappers->Find(Text({"Ptxd_", function->name}).view()) : nullptr;
    if (slot == nullptr) continue;
    thunk->originals = originals;
    thunk->originals.at[static_cast<size_t>(function->call)] = base + symbol.st_value;
    // movabs $originals, %r9
    const auto address = reinterpret_cast<uintptr_t>(&thunk->originals);
    __builtin_memcpy(thunk->code, "\x49\xb9", 2);
    __builtin_memcpy(thunk->code + 2, &address, sizeof address);
    LazyLibrary::WriteJump(*slot, thunk->code + Thunk::kLoadBytes);
    symbol.st_value = reinterpret_cast<uintptr_t>(thunk++->code) - base;
  }
  if (Syscall(SYS_mprotect, thunks, count * sizeof(Thunk), PROT_READ | PROT_EXEC) != 0) {
    __builtin_memcpy(reinterpret_cast<void*>(base + table.address), table.entries.data(),
                     table.entries.size_bytes());
    Say({"the cubins of ", library.path, " will hold no PTX, as no code may be made in memory"});
  }
  SetWritable(library, table.address, end, false);
}

void SeparateCaches() {
  for (char** entry = process.environment; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const size_t equals = setting.find('=');
    for (const compilers::Cache& cache : compilers::kCaches) {
      if (Before(setting, equals) != cache.variable || From(setting, equals).size() < 2 ||
          setting.find(compilers::kCacheMark) != setting.npos) {
        continue;
      }
      char* moved = static_cast<char*>(Allocate(setting.size() + compilers::kCacheMark.size() + 1));
      __builtin_memcpy(moved, setting.data(), setting.size());
      if (cache.must_exist) Syscall(SYS_mkdir, moved + equals + 1, 0777);
      __builtin_memcpy(moved + setting.size(), compilers::kCacheMark.data(),
                       compilers::kCacheMark.size());
      if (cache.must_exist) Syscall(SYS_mkdir, moved + equals + 1, 0777);
      *entry = moved;
    }
  }
}

}  // namespace ptxd::loader
