// What the loader module has in place of a C library. A second one in each process would take
// static TLS, and before glibc 2.34 its thread keys would collide with the program's.
#pragma once

#include <linux/limits.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "client/fatbin/elf_view.h"

namespace ptxd::loader {

inline constexpr uintptr_t kPageBytes = 4096;

long RawSyscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0,
                long f = 0);

// Gives a negated errno on failure.
long Syscall(long number, auto... arguments) {
  const auto word = []<typename T>(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  return RawSyscall(number, word(arguments)...);
}

using Pieces = std::initializer_list<std::string_view>;

// A path, or another short text. What does not fit is cut off.
class Text {
 public:
  Text() = default;
  Text(Pieces pieces) { Append(pieces); }

  void Append(Pieces pieces);
  void AppendNumber(uint64_t number);
  const char* c_str() const { return bytes_; }
  std::string_view view() const { return {bytes_, size_}; }

 private:
  char bytes_[PATH_MAX] = {};
  size_t size_ = 0;
};

// Empty if the path is no link.
Text ReadLink(const char* path);

// Writes "ptxd: " and the pieces as a line on stderr.
void Say(Pieces pieces);

// Zeroed pages that are never freed. Ends the process if there are none.
void* Allocate(size_t bytes);

// A regular file. Empty if it cannot be read.
class MappedFile {
 public:
  explicit MappedFile(const char* path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  fatbin::ElfView elf() const { return fatbin::ElfView(bytes_); }
  // Leaves it mapped for good.
  void Keep() { bytes_ = {}; }

 private:
  std::string_view bytes_;
};

}  // namespace ptxd::loader
