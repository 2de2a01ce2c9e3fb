// The module that `ptxctl run` names in LD_AUDIT. See rtld-audit(7). The dynamic loader calls it in
// every process under `run`, for each library, with its own lock held. It has no hooks for calls or
// bindings, which would slow the program down.
#include <link.h>

#include "client/loader/compilers.h"
#include "client/loader/layout.h"
#include "client/loader/lazy.h"
#include "client/loader/library_name.h"
#include "client/loader/process.h"
#include "client/loader/search.h"
#include "client/loader/static_runtime.h"
#include "client/loader/static_tls.h"
#include "client/loader/system.h"

namespace ptxd::loader {
namespace {

// Whether the libraries that the program starts with are all there.
bool started;

[[gnu::constructor]] void Start(int /*count*/, char** arguments, char** environment) {
  process.arguments = arguments;
  process.environment = environment;
  const char* value = FindVariable("LD_AUDIT");
  const std::string_view modules = value != nullptr ? value : "";
  const size_t end = modules.find(Before(kModule, kModule.rfind('/')));
  if (end == modules.npos) return;
  const std::string_view before = Before(modules, end);
  const std::string_view root = From(before, before.rfind(':') + 1);
  char* copy = static_cast<char*>(Allocate(root.size() + 1));
  __builtin_memcpy(copy, root.data(), root.size());
  process.root = {copy, root.size()};
  ReadTlsRoom();
  SeparateCaches();
  WrapCompilerProgram();
}

// False if the file is not the one that was mapped.
bool Visit(const link_map& map, Lmid_t space, const char* path) {
  const MappedFile file(path);
  const Object object{map, path, file.elf()};
  const Elf64_Phdr* dynamic = object.elf.Segment(PT_DYNAMIC);
  if (dynamic == nullptr ||
      map.l_addr + dynamic->p_vaddr != reinterpret_cast<uintptr_t>(map.l_ld)) {
    return false;
  }
  if (!started && &map != process.program) MakeTlsRoom(object);
  if (space == LM_ID_BASE) NoteLibc(object);
  RedirectStaticRuntime(object);
  WrapCompilerLibrary(object);
  return true;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Later versions differ only in hooks that are not here.
unsigned la_version(unsigned /*version*/) { return 1; }

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  return const_cast<char*>(process.root.data() == nullptr ? name : Redirect(name, flag));
}

unsigned la_objopen(link_map* map, Lmid_t lmid, uintptr_t* /*cookie*/) {
  if (process.root.data() == nullptr) return 0;
  if (process.program != nullptr) {
    Visit(*map, lmid, map->l_name);
  } else if (lmid == LM_ID_BASE) {
    process.program = map;
    // The second is for a program that was given to the dynamic loader as an argument.
    if (!Visit(*map, lmid, "/proc/self/exe")) Visit(*map, lmid, process.arguments[0]);
  }
  return 0;
}

void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
  started |= flag == LA_ACT_CONSISTENT && process.program != nullptr;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace ptxd::loader
