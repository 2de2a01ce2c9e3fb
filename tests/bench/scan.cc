// The memory that finding the PTX in a library takes, beside reading the library.
#include "client/fatbin/scan.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// The peak of a process that does nothing else, in MB.
double PeakOf(auto work) {
  std::fflush(stdout);
  if (fork() == 0) std::exit(work() ? 0 : 1);
  int status = 0;
  rusage usage{};
  wait3(&status, 0, &usage);
  if (status != 0) std::exit(1);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  std::printf("%-20s %8s %8s  Peak MB: %8s %8s\n", "Finding the PTX in", "MB", "modules", "finding",
              "reading");
  for (int i = 1; i < argc; ++i) {
    const int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
    if (fd < 0) return std::perror(argv[i]), 1;
    const ptxd::fatbin::Bytes file(fd, lseek(fd, 0, SEEK_END));
    std::printf("%-20s %8.1f", basename(argv[i]), static_cast<double>(file.all().size) / 1e6);
    const double finding = PeakOf([&] {
      int modules = 0;
      const auto error = ForEachModule(file, 86, [&](const auto&) { ++modules; });
      std::printf(" %8d", modules);
      return !error;
    });
    const double reading = PeakOf([&] { return file.Read(file.all()).ok(); });
    std::printf("%10s %8.1f %8.1f  %.3fx\n", "", finding, reading, finding / reading);
  }
}
