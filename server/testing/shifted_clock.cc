// A library to preload, which adds the seconds in the file $SHIFT_FILE to the wall clock.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = syscall(SYS_clock_gettime, clock, time);
  const char* path = clock == CLOCK_REALTIME ? std::getenv("SHIFT_FILE") : nullptr;
  const int file = path == nullptr ? -1 : open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return result;
  char text[32] = {};
  if (read(file, text, sizeof text - 1) > 0) time->tv_sec += std::strtol(text, nullptr, 10);
  close(file);
  return result;
}
