// Jumps into a library of ours that is opened by the first of them to be taken. It cannot be opened
// earlier: the module is called while the dynamic loader is in the middle of its work.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string_view>

#include "client/loader/process.h"
#include "client/loader/system.h"

namespace ptxd::loader {

// Is shown each object, and keeps the place of the program's own dlmopen and dlsym.
void NoteLibc(const Object& object);

class LazyLibrary {
 public:
  struct Slot {
    std::atomic<void*> target;
    LazyLibrary* library;
    std::string_view name;
  };

  static constexpr size_t kJumpBytes = 13;

  // Reads the file's exports. `path` starts at the top of the tree.
  static LazyLibrary* New(Pieces path);

  // Null if it exports no such function.
  Slot* Find(std::string_view name);
  // Writes code that goes on to the slot's function, and changes only r11.
  static void WriteJump(const Slot& slot, char* code);

  // Fills all the slots, or ends the process.
  void Open();

 private:
  Text path_;
  std::span<Slot> slots_;
};

}  // namespace ptxd::loader
