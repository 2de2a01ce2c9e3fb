#include "client/loader/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

// The compiler and the standard headers call these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void* memcpy(void* to, const void* from, size_t size) {
  void* next = to;
  asm volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
  return to;
}

void* memset(void* to, int value, size_t size) {
  void* next = to;
  asm volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(value) : "memory");
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    const int difference =
        static_cast<const uint8_t*>(left)[i] - static_cast<const uint8_t*>(right)[i];
    if (difference != 0) return difference;
  }
  return 0;
}

int bcmp(const void* left, const void* right, size_t size) { return memcmp(left, right, size); }

void* memchr(const void* start, int value, size_t size) {
  for (const auto* next = static_cast<const uint8_t*>(start); size > 0; ++next, --size) {
    if (*next == static_cast<uint8_t>(value)) return const_cast<uint8_t*>(next);
  }
  return nullptr;
}

size_t strlen(const char* text) {
  size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace ptxd::loader {

long RawSyscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

void Text::Append(Pieces pieces) {
  for (const std::string_view piece : pieces) {
    for (const char c : piece) {
      if (size_ + 1 < sizeof bytes_) bytes_[size_++] = c;
    }
  }
}

void Text::AppendNumber(uint64_t number) {
  char digits[20];
  size_t start = sizeof digits;
  do {
    digits[--start] = static_cast<char>('0' + number % 10);
  } while ((number /= 10) != 0);
  Append({{digits + start, sizeof digits - start}});
}

Text ReadLink(const char* path) {
  char target[PATH_MAX];
  const long size = Syscall(SYS_readlink, path, &target[0], sizeof target);
  return Text({{target, size > 0 ? static_cast<size_t>(size) : 0}});
}

void Say(Pieces pieces) {
  Text line({"ptxd: "});
  for (const std::string_view piece : pieces) {
    for (const char& c : piece) line.Append({{static_cast<uint8_t>(c) < ' ' ? "?" : &c, 1}});
  }
  line.Append({"\n"});
  Syscall(SYS_write, 2, line.c_str(), line.view().size());
}

void* Allocate(size_t bytes) {
  const long address =
      Syscall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address < 0) {
    Say({"out of memory while loading a library"});
    Syscall(SYS_exit_group, 127);
  }
  return reinterpret_cast<void*>(address);
}

MappedFile::MappedFile(const char* path) {
  const long fd = Syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return;
  struct stat status{};
  if (Syscall(SYS_fstat, fd, &status) == 0 && S_ISREG(status.st_mode)) {
    const long address = Syscall(SYS_mmap, 0, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (address > 0) {
      bytes_ = {reinterpret_cast<const char*>(address), static_cast<size_t>(status.st_size)};
    }
  }
  Syscall(SYS_close, fd);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) Syscall(SYS_munmap, bytes_.data(), bytes_.size());
}

}  // namespace ptxd::loader
