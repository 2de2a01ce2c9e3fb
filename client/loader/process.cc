#include "client/loader/process.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "client/loader/library_name.h"
#include "client/loader/system.h"

namespace ptxd::loader {
namespace {

size_t Count(char* const* list) {
  size_t count = 0;
  while (list[count] != nullptr) ++count;
  return count;
}

const char** NewList(size_t count) {
  return static_cast<const char**>(Allocate((count + 1) * sizeof(char*)));
}

}  // namespace

constinit Process process;

char* FindVariable(std::string_view name) {
  for (char** next = process.environment; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (entry.starts_with(name) && From(entry, name.size()).starts_with('=')) {
      return *next + name.size() + 1;
    }
  }
  return nullptr;
}

void Replace(const char* program, std::initializer_list<const char*> first, const char* setting) {
  const char** arguments = NewList(first.size() + Count(process.arguments));
  size_t count = 0;
  for (const char* word : first) arguments[count++] = word;
  for (char** next = process.arguments; *next != nullptr; ++next) arguments[count++] = *next;

  const char** environment = NewList(Count(process.environment) + 1);
  const std::string_view text = setting != nullptr ? setting : "=";
  count = 0;
  for (char** next = process.environment; *next != nullptr; ++next) {
    if (std::string_view(*next).starts_with(Before(text, text.find('=') + 1))) continue;
    environment[count++] = *next;
  }
  environment[count] = setting;
  Syscall(SYS_execve, program, arguments, environment);
}

bool SetWritable(const Object& object, uintptr_t start, uintptr_t end, bool writable) {
  for (const Elf64_Phdr& segment : object.elf.segments()) {
    if (segment.p_type != PT_LOAD || start < segment.p_vaddr ||
        end > segment.p_vaddr + segment.p_memsz) {
      continue;
    }
    int access = PROT_READ;
    if (writable || (segment.p_flags & PF_W) != 0) access |= PROT_WRITE;
    // Asked for from the start, so that a refusal comes while the code is still whole.
    if ((segment.p_flags & PF_X) != 0) access |= PROT_EXEC;
    const uintptr_t first = (object.map.l_addr + start) & -kPageBytes;
    if (Syscall(SYS_mprotect, first, object.map.l_addr + end - first, access) == 0) return true;
  }
  Say({"cannot redirect the CUDA calls of ", object.path,
       ", as its memory may not be changed. A policy such as SELinux's or systemd's "
       "MemoryDenyWriteExecute can forbid that"});
  return false;
}

}  // namespace ptxd::loader
