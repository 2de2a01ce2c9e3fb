#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

namespace ptxd::test {
namespace {

[[noreturn]] void Throw(int error, const std::string& what) {
  throw std::system_error(error, std::generic_category(), what);
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

int OpenCapture() {
  const int file = memfd_create("output", MFD_CLOEXEC);
  if (file < 0 || fcntl(file, F_SETFL, O_APPEND) != 0) Throw(errno, "memfd_create");
  return file;
}

std::string ReadCapture(int file) { return ReadFile("/proc/self/fd/" + std::to_string(file)); }

}  // namespace

TempDir::TempDir() {
  std::string path = "/tmp/ptxd-test-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) Throw(errno, path);
  path_ = path;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string ReadFile(const std::filesystem::path& path) {
  const std::ifstream in(path, std::ios::binary);
  if (!in) Throw(errno, path);
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return std::move(bytes).str();
}

void WriteFile(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream out(path, std::ios::binary);
  if (!(out << bytes << std::flush)) Throw(errno, path);
}

std::string TreePath(std::string_view file) { return std::filesystem::absolute("tree") / file; }

bool Eventually(const std::function<bool()>& condition, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

Process::Process(const std::vector<std::string>& command, const Environment& environment)
    : out_(OpenCapture()), err_(OpenCapture()) {
  std::vector<std::string> settings;
  for (char** it = environ; *it != nullptr; ++it) {
    const std::string setting = *it;
    if (!environment.contains(setting.substr(0, setting.find('=')))) settings.push_back(setting);
  }
  for (const auto& [name, value] : environment)
    settings.emplace_back(name).append("=").append(value);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err_, STDERR_FILENO);
  const int error = posix_spawnp(&pid_, command[0].c_str(), &actions, nullptr,
                                 Pointers(command).data(), Pointers(settings).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) Throw(error, command[0]);
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
  close(out_);
  close(err_);
}

bool Process::IsRunning() {
  Reap(WNOHANG);
  return !status_;
}

double Process::ResidentMegabytes() const {
  double total_pages = 0;
  double resident_pages = 0;
  std::istringstream(ReadFile("/proc/" + std::to_string(pid_) + "/statm")) >> total_pages >>
      resident_pages;
  return resident_pages * getpagesize() / 1e6;
}

double Process::PeakMegabytes() const {
  constexpr std::string_view kField = "VmHWM:";
  const std::string status = ReadFile("/proc/" + std::to_string(pid_) + "/status");
  return std::stod(status.substr(status.find(kField) + kField.size())) * 1024 / 1e6;
}

void Process::Signal(int signal) {
  if (!status_) kill(pid_, signal);
}

Outcome Process::Wait() {
  while (!status_) Reap(0);
  return {*status_, out(), err()};
}

std::string Process::out() const { return ReadCapture(out_); }
std::string Process::err() const { return ReadCapture(err_); }

void Process::Reap(int flags) {
  int status = 0;
  if (status_ || waitpid(pid_, &status, flags) != pid_) return;
  status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Outcome RunProgram(const std::vector<std::string>& command, const Environment& environment) {
  return Process(command, environment).Wait();
}

}  // namespace ptxd::test
