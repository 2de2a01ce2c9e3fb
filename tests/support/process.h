// Temporary folders and child processes for tests and benchmarks. Failures throw.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::test {

// A new folder whose path is short enough for a Unix socket. Removed with all in it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);

// The absolute path of a file of //:tree_files, such as "bin/ptxctl".
std::string TreePath(std::string_view file);

// Polls until `condition` holds. False if it still does not after `patience`.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::seconds patience = std::chrono::seconds(60));

// Added to the parent's environment.
using Environment = std::map<std::string, std::string>;

struct Outcome {
  // The exit status, or 128 + the signal.
  int status = 0;
  std::string out;
  std::string err;
};

// A running program, with no input and with its output captured.
class Process {
 public:
  explicit Process(const std::vector<std::string>& command, const Environment& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it if it still runs.
  ~Process();

  pid_t pid() const { return pid_; }
  bool IsRunning();
  double ResidentMegabytes() const;
  // The most that it has had resident.
  double PeakMegabytes() const;
  void Signal(int signal);
  Outcome Wait();
  // What it has written so far.
  std::string out() const;
  std::string err() const;

 private:
  void Reap(int flags);

  int out_ = -1;
  int err_ = -1;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// Runs a program to its end.
Outcome RunProgram(const std::vector<std::string>& command, const Environment& environment = {});

}  // namespace ptxd::test
