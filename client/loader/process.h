// The process that the module is in.
#pragma once

#include <link.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "client/fatbin/elf_view.h"

namespace ptxd::loader {

struct Process {
  char** arguments = nullptr;
  // As it was at the start. The program may overwrite these strings once it runs.
  char** environment = nullptr;
  // The top of the installed tree. Empty if LD_AUDIT does not say, and then the module does
  // nothing.
  std::string_view root;
  // The program, which heads the list of its libraries.
  const link_map* program = nullptr;
};
extern constinit Process process;

// Null if it is not set.
char* FindVariable(std::string_view name);

// Replaces the process with `program`, given the words of `first` and then all the arguments that
// this one got. `setting` is null, or a NAME=VALUE in place of the one there. Returns on failure.
void Replace(const char* program, std::initializer_list<const char*> first, const char* setting);

// A program or library that is mapped, and not yet relocated.
struct Object {
  const link_map& map;
  const char* path;
  fatbin::ElfView elf;
};

// Makes the memory from one of the file's addresses to another writable, or as it was. Says so if
// the system forbids that.
bool SetWritable(const Object& object, uintptr_t start, uintptr_t end, bool writable);

}  // namespace ptxd::loader
