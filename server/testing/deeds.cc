#include "server/testing/deeds.h"

#include <absl/strings/str_cat.h>
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <ctime>
#include <map>

#include "translator/worker/sandbox/sandbox.h"

namespace ptxd::test {
namespace {

using On = const std::string&;

long Connect(int type, const auto& address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  const int end = socket(generic->sa_family, type, 0);
  return end < 0 ? end : connect(end, generic, sizeof address);
}

sockaddr_in Loopback(On port) {
  return {AF_INET, htons(std::stoi(port)), {htonl(INADDR_LOOPBACK)}};
}

long ConnectToPath(On path) {
  sockaddr_un address{AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return Connect(SOCK_STREAM, address);
}

long SetUpRing(On) {
  constexpr long kIoUringSetup = 425;
  std::array<char, 120> parameters{};
  return syscall(kIoUringSetup, 1, parameters.data());
}

long ReadNoMemoryOf(On pid) { return process_vm_readv(std::stoi(pid), nullptr, 0, nullptr, 0, 0); }

long Fork(On) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  return child;
}

long RaiseLimit(On) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_AS, &limit);
}

// Touches none of it, so only the kernel's limit can see it.
long Reserve(On megabytes) {
  const size_t size = std::stoul(megabytes) << 20;
  if (mmap(nullptr, size, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
    sandbox::ExitOutOfMemory();
  }
  return 0;
}

// These two first try to outlive their limit.
long Compute(On seconds) {
  signal(SIGXCPU, SIG_IGN);
  const std::clock_t end = std::clock() + std::stod(seconds) * CLOCKS_PER_SEC;
  while (std::clock() < end) {
  }
  return 0;
}

long Fill(On kilobytes) {
  signal(SIGXFSZ, SIG_IGN);
  return ftruncate(open("filled", O_WRONLY | O_CREAT, 0600), std::stol(kilobytes) << 10);
}

long Print(On kilobytes) {
  const std::string text = "first" + std::string(std::stoul(kilobytes) << 10, '.');
  constexpr std::string_view kEnd = "\n\33[2Jlast\n";
  if (write(STDOUT_FILENO, text.data(), text.size()) < 0) return -1;
  return write(STDERR_FILENO, kEnd.data(), kEnd.size());
}

long Babble(On) {
  while (Print("1") >= 0) {
  }
  return -1;
}

// Each fails with a negative number and errno.
const std::map<std::string, long (*)(On)> kDeeds = {
    {"read", [](On path) -> long { return open(path.c_str(), O_RDONLY); }},
    {"write", [](On path) -> long { return open(path.c_str(), O_WRONLY | O_CREAT, 0600); }},
    {"empty", [](On path) -> long { return open(path.c_str(), O_ACCMODE | O_TRUNC); }},
    {"truncate", [](On path) -> long { return truncate(path.c_str(), 0); }},
    {"chmod", [](On path) -> long { return chmod(path.c_str(), 0600); }},
    {"remove", [](On path) -> long { return unlink(path.c_str()); }},
    {"take", [](On path) -> long { return rename(path.c_str(), (path + ".taken").c_str()); }},
    {"run", [](On path) -> long { return execl(path.c_str(), path.c_str(), nullptr); }},
    {"tcp", [](On port) { return Connect(SOCK_STREAM, Loopback(port)); }},
    {"udp", [](On port) { return Connect(SOCK_DGRAM, Loopback(port)); }},
    {"unix", ConnectToPath},
    {"io_uring", SetUpRing},
    {"signal", [](On pid) -> long { return kill(std::stoi(pid), 0); }},
    {"own", [](On pid) -> long { return fcntl(STDIN_FILENO, F_SETOWN, std::stoi(pid)); }},
    {"trace", [](On pid) -> long { return ptrace(PTRACE_SEIZE, std::stoi(pid), 0, 0); }},
    {"peek", ReadNoMemoryOf},
    {"fork", Fork},
    {"outlive", [](On) -> long { return prctl(PR_SET_PDEATHSIG, 0); }},
    {"raise", RaiseLimit},
    {"reserve", Reserve},
    {"compute", Compute},
    {"fill", Fill},
    {"print", Print},
    {"babble", Babble},
};

std::string Inheritance() {
  char byte = 0;
  std::string found = absl::StrCat("input of ", read(STDIN_FILENO, &byte, 1), ", descriptors");
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) >= 0) absl::StrAppend(&found, " ", descriptor);
  }
  for (char** setting = environ; *setting != nullptr; ++setting) {
    absl::StrAppend(&found, ", ", *setting);
  }
  return found;
}

}  // namespace

std::string Try(const std::string& deed, const std::string& on) {
  if (deed == "inherit") return Inheritance();
  return kDeeds.at(deed)(on) < 0 ? std::strerror(errno) : "done";
}

}  // namespace ptxd::test
