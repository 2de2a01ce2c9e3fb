#include "client/loader/static_runtime.h"

#include <algorithm>
#include <span>

#include "client/loader/layout.h"
#include "client/loader/lazy.h"
#include "client/loader/runtime_symbols.h"
#include "client/loader/unreplaced.h"

namespace ptxd::loader {
namespace {

constexpr size_t kJumpBytes = LazyLibrary::kJumpBytes;
constexpr size_t kNearJumpBytes = 5;

struct Function {
  const char* name;
  uintptr_t address;
  size_t size;
  const LazyLibrary::Slot* slot;
};

// Null if ours has no such function.
const LazyLibrary::Slot* FindOurs(int major, std::string_view name) {
  static constinit LazyLibrary* runtimes[2];
  LazyLibrary*& runtime = runtimes[major == 13];
  if (runtime == nullptr) runtime = LazyLibrary::New({kShimFolder, "/", RuntimeFile(major)});
  const auto* old = major == 11 ? runtime->Find(Text({name, "_v11"}).view()) : nullptr;
  return old != nullptr ? old : runtime->Find(name);
}

// A function too short for the whole jump gets a near one, to a whole one in the body of the
// longest function. One too short even for that has no room to call anything.
void WriteJumps(uintptr_t base, std::span<const Function> functions) {
  const Function& longest = *std::ranges::max_element(functions, {}, &Function::size);
  size_t used = kJumpBytes;
  for (const Function& function : functions) {
    char* code = reinterpret_cast<char*>(base + function.address);
    if (function.size >= kJumpBytes) {
      LazyLibrary::WriteJump(*function.slot, code);
    } else if (function.size >= kNearJumpBytes && used + kJumpBytes <= longest.size) {
      char* island = reinterpret_cast<char*>(base + longest.address + used);
      used += kJumpBytes;
      LazyLibrary::WriteJump(*function.slot, island);
      const auto distance = static_cast<int32_t>(island - (code + kNearJumpBytes));
      code[0] = '\xe9';
      __builtin_memcpy(code + 1, &distance, sizeof distance);
    }
  }
}

}  // namespace

void RedirectStaticRuntime(const Object& object) {
  // The runtime opens the driver, so the large tables of most files need not be read.
  if (object.elf.Symbols(SHT_DYNSYM).Find("dlopen", /*defined=*/false) == nullptr) return;
  // On our runtime it would fail later, and with no word of which library it was.
  if (FindUnreplaced(object.path) != nullptr) return;

  // The runtime has under 500. The dynamic loader's lock guards this.
  static constinit Function found[16384] = {};
  size_t count = 0;
  RuntimeVersion version;
  ForEachRuntimeFunction(object.elf.Symbols(SHT_SYMTAB), [&](auto name, const Elf64_Sym& symbol) {
    version.See(name);
    if (count < std::size(found)) found[count++] = {name, symbol.st_value, symbol.st_size};
  });
  if (version.major() < kOldestRuntime) return;

  // A program's own functions may have names of the same kind.
  size_t ours = 0;
  uintptr_t start = UINTPTR_MAX, end = 0;
  for (Function function : std::span(found, count)) {
    function.slot = FindOurs(version.major(), function.name);
    if (function.slot == nullptr) continue;
    found[ours++] = function;
    start = std::min(start, function.address);
    end = std::max(end, function.address + function.size);
  }
  if (ours == 0 || !SetWritable(object, start, end, true)) return;
  WriteJumps(object.map.l_addr, {found, ours});
  SetWritable(object, start, end, false);
}

}  // namespace ptxd::loader
