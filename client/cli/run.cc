#include "client/cli/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <sstream>

#include "client/cli/inspect.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/fatbin/fatbin.h"

namespace ptxd::client {
namespace {

// As a shell finds it. Empty if there is none.
std::string FindProgram(const std::string& name) {
  if (name.find('/') != name.npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string file = (folder.empty() ? "." : folder) + "/" + name;
    struct stat status{};
    if (stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return "";
}

std::string Joined(const std::string& first, const char* rest) {
  return rest != nullptr && *rest != '\0' ? first + ":" + rest : first;
}

int Refuse(const std::string& message) { return Report({ErrorKind::kRefused, message}); }

}  // namespace

int RunProgram(const std::string& root, const Settings& settings, const RunOptions& options) {
  const std::string& name = options.command.front();
  const std::string shims = root + "/lib/shim";
  if (shims.find_first_of(":;$") != shims.npos) {
    return Refuse("the loader cannot search " + Printable(shims) +
                  ". Move ptxd to a folder with no ':', ';' or '$' in its name");
  }
  const auto capability = fatbin::ComputeCapability();
  if (!capability.ok()) return Report(capability.error());
  const std::string program = FindProgram(name);
  if (program.empty()) return Refuse("cannot find " + Printable(name) + " on PATH");

  setenv("LD_LIBRARY_PATH", Joined(shims, std::getenv("LD_LIBRARY_PATH")).c_str(), 1);
  std::string servers;
  for (const std::string& server : settings.servers)
    servers += (servers.empty() ? "" : ",") + server;
  if (!servers.empty()) setenv("PTXD_SERVER", servers.c_str(), 1);
  Inspection found = Inspect(program, shims, *capability);
  for (const std::string& shim : found.outranked) {
    if (shim.find(' ') != shim.npos) {
      found.problems.push_back("its run path leads past " + Printable(shim) +
                               ", and a path with a space cannot be preloaded. Move ptxd");
    }
    setenv("LD_PRELOAD", Joined(shim, std::getenv("LD_PRELOAD")).c_str(), 1);
  }
  if (options.force)
    found.warnings.insert(found.warnings.end(), found.problems.begin(), found.problems.end());
  for (const std::string& warning : found.warnings) {
    std::cerr << "ptxctl: warning: " << warning << "\n";
  }
  if (!options.force && !found.problems.empty()) {
    for (const std::string& problem : found.problems) Refuse(problem);
    return Refuse(Printable(name) + " was not started. To try anyway, add --force");
  }

  std::vector<char*> arguments;
  arguments.reserve(options.command.size() + 1);
  for (const std::string& word : options.command) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  execvp(program.c_str(), arguments.data());
  return Report(SystemError(ErrorKind::kRefused, "cannot run", name, errno));
}

}  // namespace ptxd::client
