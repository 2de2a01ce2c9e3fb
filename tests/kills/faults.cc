#include "tests/kills/faults.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdarg>
#include <cstdio>

namespace ptxd::test {
namespace {

std::atomic<int64_t> calls = 0;
std::atomic<int> error = 0;
std::atomic<int64_t> first = 0;
std::atomic<int64_t> end = 0;
std::atomic<int64_t> kill_at = -1;

// `do_a_part` runs before every other failure or kill.
bool Fails(const auto& do_a_part) {
  const int64_t call = calls++;
  const bool fails = call >= first && call < end;
  if ((fails || call == kill_at) && call % 2 == 0) do_a_part();
  if (call == kill_at) raise(SIGKILL);
  if (fails) errno = error;
  return fails;
}

bool Fails() {
  return Fails([] {});
}

template <typename Function>
Function* Next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

void Inject(const Faults& faults) {
  end = 0;
  kill_at = -1;
  calls = 0;
  error = faults.error;
  first = faults.first;
  end = faults.first + faults.count;
  kill_at = faults.kill_at;
}

int64_t CallsSinceInject() { return calls; }

}  // namespace ptxd::test

using ptxd::test::Fails;

// The functions are those that librocksdb.so and the store import. Each gets another name in C++,
// since the headers define some of them.
#define INTERPOSE(result, name, parameters)                      \
  extern "C" result Interposed_##name parameters __asm__(#name); \
  extern "C" result Interposed_##name parameters
#define FORWARD(result, name, parameters, failure, ...)                   \
  INTERPOSE(result, name, parameters) {                                   \
    static auto* const next = ptxd::test::Next<result parameters>(#name); \
    return Fails() ? (failure) : next(__VA_ARGS__);                       \
  }

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses)
FORWARD(int, access, (const char* path, int mode), -1, path, mode)
FORWARD(int, chmod, (const char* path, mode_t mode), -1, path, mode)
FORWARD(int, fallocate, (int fd, int mode, off_t at, off_t size), -1, fd, mode, at, size)
FORWARD(FILE*, fdopen, (int fd, const char* mode), nullptr, fd, mode)
FORWARD(int, flock, (int fd, int operation), -1, fd, operation)
FORWARD(size_t, fread_unlocked, (void* to, size_t size, size_t count, FILE* file), 0, to, size,
        count, file)
FORWARD(int, ftruncate, (int fd, off_t size), -1, fd, size)
FORWARD(int, mkdir, (const char* path, mode_t mode), -1, path, mode)
FORWARD(DIR*, opendir, (const char* path), nullptr, path)
FORWARD(int, posix_fallocate, (int fd, off_t at, off_t size), errno, fd, at, size)
FORWARD(ssize_t, pread, (int fd, void* to, size_t size, off_t at), -1, fd, to, size, at)
FORWARD(dirent*, readdir, (DIR * folder), nullptr, folder)
FORWARD(int, rename, (const char* from, const char* to), -1, from, to)
FORWARD(int, rmdir, (const char* path), -1, path)
FORWARD(int, statvfs, (const char* path, struct statvfs* info), -1, path, info)
FORWARD(int, unlink, (const char* path), -1, path)

INTERPOSE(int, open, (const char* path, int flags, ...)) {
  static auto* const next = ptxd::test::Next<int(const char*, int, ...)>("open");
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return Fails() ? -1 : next(path, flags, mode);
}

INTERPOSE(ssize_t, write, (int fd, const void* bytes, size_t size)) {
  static auto* const next = ptxd::test::Next<ssize_t(int, const void*, size_t)>("write");
  const bool fails = fd > STDERR_FILENO && Fails([&] { next(fd, bytes, size / 2); });
  return fails ? -1 : next(fd, bytes, size);
}

// glibc 2.28's names for stat, lstat and fstat, which dlsym does not find in a later one.
INTERPOSE(int, __xstat, (int, const char* path, struct stat* info)) {
  return Fails() ? -1 : static_cast<int>(syscall(SYS_stat, path, info));
}
INTERPOSE(int, __lxstat, (int, const char* path, struct stat* info)) {
  return Fails() ? -1 : static_cast<int>(syscall(SYS_lstat, path, info));
}
INTERPOSE(int, __fxstat, (int, int fd, struct stat* info)) {
  return Fails() ? -1 : static_cast<int>(syscall(SYS_fstat, fd, info));
}

// A kill loses nothing that the kernel has, so these need not wait for the disk.
INTERPOSE(int, fsync, (int)) { return Fails() ? -1 : 0; }
INTERPOSE(int, fdatasync, (int)) { return Fails() ? -1 : 0; }

// RocksDB sleeps for a second after each failure in the background.
INTERPOSE(int, usleep, (useconds_t time)) {
  static auto* const next = ptxd::test::Next<int(useconds_t)>("usleep");
  return next(std::min<useconds_t>(time, 1000));
}
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses)
