// The command lines of the commands in admin.h.
#pragma once

#include <optional>
#include <string>

#include "client/cli/admin.h"
#include "client/common/settings.h"

namespace CLI {
class App;
}  // namespace CLI

namespace ptxd::client {

class AdminCommands {
 public:
  explicit AdminCommands(CLI::App& app);
  AdminCommands(const AdminCommands&) = delete;
  AdminCommands& operator=(const AdminCommands&) = delete;

  // After parsing. Gives the exit status, or nothing if the command is none of these.
  std::optional<int> Run(const Settings& settings, const std::string& root) const;

 private:
  using Command = int (*)(AdminClient&, const AdminOptions&);

  CLI::App& Add(CLI::App& app, const std::string& name, const std::string& help, Command run);

  AdminOptions options_;
  Command chosen_ = nullptr;
};

}  // namespace ptxd::client
