#include "client/cli/libraries.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string_view>

#include "client/common/posix.h"
#include "client/common/text.h"
#include "client/loader/layout.h"

namespace ptxd::client {
namespace {

constexpr char kLoader[] = "/lib64/ld-linux-x86-64.so.2";

// A list with colons, which starts with `first` and goes on with the variable's other entries.
std::pair<std::string, std::string> Prepend(const char* variable, const std::string& first,
                                            std::string_view ending_to_drop) {
  const char* value = std::getenv(variable);
  std::string list = first;
  for (const std::string_view entry : Split(value != nullptr ? value : "", ':')) {
    if (!entry.ends_with(ending_to_drop)) list.append(":").append(entry);
  }
  return {variable, list};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> LoaderSettings(const std::string& root) {
  // The module would do without this, but programs look for the driver's file along it. An empty
  // entry in it stands for the working directory.
  std::string path = root + std::string(loader::kShimFolder);
  if (const char* rest = std::getenv("LD_LIBRARY_PATH"); rest != nullptr && *rest != '\0') {
    path.append(":").append(rest);
  }
  const std::string tls = std::string(loader::kTlsTunable) +
                          std::to_string(loader::kDefaultSpareTls + loader::kExtraTls);
  // Under another `run`, ours are there already. A tunable of the user's comes later, and so wins.
  return {{"LD_LIBRARY_PATH", path},
          Prepend("LD_AUDIT", root + std::string(loader::kModule), loader::kModule),
          Prepend("GLIBC_TUNABLES", tls, tls)};
}

// Asks the loader, as ldd does.
std::vector<Library> ListLibraries(const std::string& root, const std::string& file) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  const Fd reader(ends[0]);
  std::vector<const char*> environment = {"LD_TRACE_LOADED_OBJECTS=1"};
  std::vector<std::string> settings;
  for (auto [name, value] : LoaderSettings(root)) settings.push_back(name.append("=") += value);
  for (const std::string& setting : settings) environment.push_back(setting.c_str());
  for (char** next = environ; *next != nullptr; ++next) {
    const std::string_view entry = *next;
    if (!entry.starts_with("LD_") || entry.starts_with("LD_PRELOAD=")) environment.push_back(*next);
  }
  environment.push_back(nullptr);
  const char* arguments[] = {kLoader, file.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t loader = 0;
  const int error = posix_spawn(&loader, kLoader, &actions, nullptr, const_cast<char**>(arguments),
                                const_cast<char**>(environment.data()));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) return {};
  std::stringstream lines;
  char chunk[4096];
  for (ssize_t count; (count = read(reader.get(), chunk, sizeof chunk)) > 0;) {
    lines.write(chunk, count);
  }
  waitpid(loader, nullptr, 0);

  // "\tNAME => PATH (ADDRESS)", "\tNAME => not found" or "\tPATH (ADDRESS)".
  std::vector<Library> libraries;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('\t')) continue;
    line = line.substr(1, line.rfind(" (0x") - 1);
    const size_t arrow = line.find(" => ");
    const std::string path = arrow == line.npos ? line : line.substr(arrow + 4);
    libraries.push_back(
        {std::filesystem::path(line.substr(0, arrow)).filename(), path == "not found" ? "" : path});
  }
  return libraries;
}

}  // namespace ptxd::client
