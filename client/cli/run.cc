#include "client/cli/run.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "client/cli/inspect.h"
#include "client/cli/libraries.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/text.h"
#include "client/compilers/hooks.h"
#include "client/fatbin/fatbin.h"
#include "client/loader/layout.h"

namespace ptxd::client {
namespace {

// glibc passes over an entry of LD_AUDIT that is any longer, and says nothing.
constexpr size_t kMaxRootBytes = 254 - loader::kModule.size();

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

std::string_view Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The loader module moves those that the user has set. Where our folder cannot be made, the
// programs' own defaults beside it cannot be written either.
void SetDefaultCaches() {
  std::string base(Variable("XDG_CACHE_HOME"));
  if (!base.starts_with('/')) {
    const passwd* user = Variable("HOME").empty() ? getpwuid(getuid()) : nullptr;
    base = std::string(user != nullptr ? user->pw_dir : Variable("HOME")) + "/.cache";
  }
  base.append(compilers::kCacheMark).push_back('/');
  if (MakeFolders(base) != 0 || access(base.c_str(), W_OK) != 0) return;
  for (const compilers::Cache& cache : compilers::kCaches) {
    const std::string variable(cache.variable);
    if (cache.name.empty() || !Variable(variable.c_str()).empty()) continue;
    const std::string folder = base + std::string(cache.name);
    if (cache.must_exist) MakeFolders(folder + "/");
    setenv(variable.c_str(), folder.c_str(), 1);
  }
}

int Refuse(const std::string& message) { return Report({ErrorKind::kRefused, message}); }

}  // namespace

int RunProgram(const std::string& root, const Settings& settings, const RunOptions& options) {
  const std::string& name = options.command.front();
  if (root.find_first_of(":;$") != root.npos || root.size() > kMaxRootBytes) {
    return Refuse("the dynamic loader cannot use " + Printable(root) +
                  ". Move ptxd to a folder with no ':', ';' or '$' in a path of at most " +
                  std::to_string(kMaxRootBytes) + " bytes");
  }
  const auto capability = fatbin::ComputeCapability();
  if (!capability.ok()) return Report(capability.error());
  const std::string program = FindProgram(name);
  if (program.empty()) return Refuse("cannot find " + Printable(name) + " on PATH");

  if (const auto obstacle = FindObstacle(program, *capability); obstacle && !options.force) {
    Refuse(*obstacle);
    return Refuse(Printable(name) + " was not started. To try anyway, add --force");
  }

  for (const auto& [variable, value] : LoaderSettings(root)) {
    setenv(variable.c_str(), value.c_str(), 1);
  }
  SetDefaultCaches();
  if (!settings.servers.empty()) setenv("PTXD_SERVER", Join(settings.servers, ",").c_str(), 1);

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
