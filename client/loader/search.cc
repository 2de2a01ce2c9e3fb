#include "client/loader/search.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include <span>

#include "client/loader/layout.h"
#include "client/loader/library_name.h"
#include "client/loader/process.h"
#include "client/loader/system.h"

namespace ptxd::loader {
namespace {

constexpr size_t kMaxShims = 64;
// That of the driver's libraries, whose files are named after the driver's release instead.
constexpr std::string_view kOnlyMajor = "1";

struct Shim {
  std::string_view path;
  LibraryName name;
};

std::span<const Shim> ListShims() {
  static constinit Shim shims[kMaxShims];
  const Text folder({process.root, kShimFolder});
  const long fd = Syscall(SYS_openat, AT_FDCWD, folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  char* next = static_cast<char*>(Allocate(kMaxShims * sizeof(Text)));
  size_t count = 0;
  alignas(dirent64) char entries[2048];
  for (long size = 0; (size = Syscall(SYS_getdents64, fd, &entries[0], sizeof entries)) > 0;) {
    for (long at = 0; at < size && count < kMaxShims;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
      at += entry->d_reclen;
      if (ParseLibraryName(entry->d_name).major.empty()) continue;
      const Text path({folder.view(), "/", entry->d_name});
      __builtin_memcpy(next, path.c_str(), path.view().size());
      const std::string_view kept(next, path.view().size());
      shims[count++] = {kept, ParseLibraryName(kept)};
      next += kept.size() + 1;
    }
  }
  Syscall(SYS_close, fd);
  return {shims, count};
}

// With no major version, the newest.
const Shim* FindShim(const LibraryName& name) {
  static constinit std::span<const Shim> shims;
  if (shims.data() == nullptr) shims = ListShims();
  const Shim* found = nullptr;
  for (const Shim& shim : shims) {
    if (shim.name.stem != name.stem) continue;
    if (shim.name.major == name.major || shim.name.major == kOnlyMajor) return &shim;
    if (name.major.empty() && (found == nullptr || shim.name.major > found->name.major)) {
      found = &shim;
    }
  }
  return found;
}

bool IsLoaded(const Shim& shim) {
  for (const link_map* map = process.program; map != nullptr; map = map->l_next) {
    const LibraryName name = ParseLibraryName(map->l_name);
    if (name.stem == shim.name.stem && name.major == shim.name.major) return true;
  }
  return false;
}

// A name such as libcudart.so stands for the version that the search would have found.
const Shim* ChooseVersion(const char* path, const Shim& newest, bool last_chance) {
  const MappedFile file(path);
  if (file.elf().segments().empty()) return last_chance ? &newest : nullptr;
  return FindShim({newest.name.stem, ParseLibraryName(file.elf().Soname()).major});
}

}  // namespace

const char* Redirect(const char* name, unsigned stage) {
  const LibraryName wanted = ParseLibraryName(name);
  const Shim* shim = FindShim(wanted);
  if (shim == nullptr) return name;
  const bool search_follows = stage == LA_SER_ORIG && FileName(name) == name;
  if (wanted.major.empty() && shim->name.major != kOnlyMajor) {
    if (search_follows) return name;
    shim = ChooseVersion(name, *shim, stage == LA_SER_ORIG || stage == LA_SER_DEFAULT);
  } else if (search_follows && IsLoaded(*shim)) {
    // glibc must come to know the library by this name too, or it aborts when it checks symbol
    // versions. For one that is loaded, it notes only a name that got past this stage.
    return name;
  }
  return shim != nullptr ? shim->path.data() : name;
}

}  // namespace ptxd::loader
