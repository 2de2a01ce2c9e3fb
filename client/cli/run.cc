#include "client/cli/run.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "client/cli/inspect.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "client/common/text.h"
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

void Prepend(const char* name, const std::string& first, std::string_view rest) {
  setenv(name, (rest.empty() ? first : first + ":" + std::string(rest)).c_str(), 1);
}

void SetUpLoader(const std::string& root) {
  // The module would do without this, but programs look for the driver's file along it.
  Prepend("LD_LIBRARY_PATH", root + std::string(loader::kShimFolder), Variable("LD_LIBRARY_PATH"));

  std::vector<std::string_view> modules = Split(Variable("LD_AUDIT"), ':');
  const bool nested =
      std::erase_if(modules, [](auto module) { return module.ends_with(loader::kModule); }) > 0;
  Prepend("LD_AUDIT", root + std::string(loader::kModule), Join(modules, ":"));
  if (nested) return;
  // A setting of the user's comes later, and so it wins.
  Prepend("GLIBC_TUNABLES",
          std::string(loader::kTlsTunable) +
              std::to_string(loader::kDefaultSpareTls + loader::kExtraTls),
          Variable("GLIBC_TUNABLES"));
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

  SetUpLoader(root);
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
