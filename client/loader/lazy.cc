#include "client/loader/lazy.h"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <new>

#include "client/loader/library_name.h"

// Where a slot leads at first, with the slot in r11. No function behind one takes a floating-point
// argument.
extern "C" void PtxdFirstCall();
asm(R"(
  .pushsection .text
  .type PtxdFirstCall, @function
PtxdFirstCall:
  .cfi_startproc
  .irp name, rdi, rsi, rdx, rcx, r8, r9, r11
  push %\name
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r11, %rdi
  call PtxdOpenLibrary
  .irp name, r11, r9, r8, rcx, rdx, rsi, rdi
  pop %\name
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *(%r11)
  .cfi_endproc
  .popsection
)");

namespace ptxd::loader {
namespace {

decltype(&dlmopen) open_library;
decltype(&dlsym) find_symbol;
decltype(&dlerror) last_error;

template <typename Function>
void Note(const Object& object, std::string_view name, Function*& function) {
  if (const Elf64_Sym* symbol = object.elf.Symbols(SHT_DYNSYM).Find(name)) {
    function = reinterpret_cast<Function*>(object.map.l_addr + symbol->st_value);
  }
}

}  // namespace

extern "C" [[gnu::used]] void PtxdOpenLibrary(const LazyLibrary::Slot* slot) {
  slot->library->Open();
}

void NoteLibc(const Object& object) {
  // They were in libdl until glibc 2.34.
  const std::string_view name = object.elf.Soname();
  if (name != "libc.so.6" && name != "libdl.so.2") return;
  Note(object, "dlmopen", open_library);
  Note(object, "dlsym", find_symbol);
  Note(object, "dlerror", last_error);
}

LazyLibrary* LazyLibrary::New(Pieces path) {
  auto* library = new (Allocate(sizeof(LazyLibrary))) LazyLibrary;
  library->path_.Append({process.root});
  library->path_.Append(path);
  MappedFile file(library->path_.c_str());
  const fatbin::SymbolTable exports = file.elf().Symbols(SHT_DYNSYM);
  file.Keep();
  auto* slots = static_cast<Slot*>(Allocate((exports.entries.size() + 1) * sizeof(Slot)));
  size_t count = 0;
  for (const Elf64_Sym& symbol : exports.entries) {
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) continue;
    new (&slots[count++])
        Slot{reinterpret_cast<void*>(PtxdFirstCall), library, exports.Name(symbol)};
  }
  if (count == 0) Say({"cannot read ", library->path_.view(), ". Install ptxd again"});
  library->slots_ = {slots, count};
  return library;
}

LazyLibrary::Slot* LazyLibrary::Find(std::string_view name) {
  for (Slot& slot : slots_) {
    if (slot.name == name) return &slot;
  }
  return nullptr;
}

void LazyLibrary::WriteJump(const Slot& slot, char* code) {
  const Slot* address = &slot;
  // movabs $slot, %r11; jmp *(%r11)
  __builtin_memcpy(code, "\x49\xbb........\x41\xff\x23", kJumpBytes);
  __builtin_memcpy(code + 2, static_cast<const void*>(&address), sizeof(void*));
}

// Threads that come here together store the same values.
void LazyLibrary::Open() {
  void* handle = open_library != nullptr
                     ? open_library(LM_ID_BASE, path_.c_str(), RTLD_NOW | RTLD_NODELETE)
                     : nullptr;
  for (Slot& slot : slots_) {
    void* function = handle != nullptr ? find_symbol(handle, slot.name.data()) : nullptr;
    if (function == nullptr) {
      const char* why = last_error != nullptr ? last_error() : nullptr;
      Say({"cannot load ", path_.view(), ": ", why != nullptr ? why : "there is no dlopen"});
      Syscall(SYS_exit_group, 127);
    }
    slot.target = function;
  }
}

}  // namespace ptxd::loader
