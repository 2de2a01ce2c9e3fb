#include "client/cli/admin_commands.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <vector>

#include "client/common/text.h"
#include "proto/target.h"

namespace ptxd::client {
namespace {

using Words = std::vector<std::string>;

CLI::Option* AsList(CLI::Option* option) { return option->delimiter(',')->allow_extra_args(false); }

std::string CheckTarget(const std::string& spelling) {
  return FindTarget(spelling) != nullptr ? "" : UnknownTargetMessage(spelling);
}

std::string CheckNotEmpty(const std::string& word) { return word.empty() ? "it is empty" : ""; }

void AddFilters(CLI::App& command, Selection& selection) {
  AsList(command.add_option("--source", selection.sources, "A source's digest, or its start"))
      ->check(CheckNotEmpty);
  const auto store_kinds = [&selection](const Words& names) {
    for (const std::string& name : names) {
      selection.kinds.push_back(std::ranges::find(kEntryKinds, name) - kEntryKinds.begin());
    }
  };
  AsList(command.add_option_function<Words>("--kind", store_kinds, "The kind of entry"))
      ->check(CLI::IsMember(Words(kEntryKinds.begin(), kEntryKinds.end())));
  AsList(command.add_option("--target", selection.targets, "A GPU, such as gfx90a"))
      ->check(CheckTarget);
  // As a list of CLI11's, '[a-c]x[yz]' would lose its outer brackets.
  const auto add_patterns = [&selection](const std::string& list) {
    for (const std::string_view pattern : Split(list, ',')) selection.kernels.emplace_back(pattern);
    if (Split(list, ',').empty()) throw CLI::ValidationError("--kernel", "it is empty");
  };
  command
      .add_option_function<std::string>("--kernel", add_patterns,
                                        "A name, or a pattern such as '*attn*'")
      ->trigger_on_parse();
  AsList(command.add_option("--fingerprint", selection.fingerprints, "A toolchain's, or its start"))
      ->check(CheckNotEmpty);
  AsList(command.add_option("--tenant", selection.tenants, "A tenant's name"))
      ->check(CheckNotEmpty);
  command.add_flag("--stale", selection.stale, "Made by another toolchain than the daemon's");
  command.add_flag("--pinned", selection.pinned, "Only pinned entries");
  const std::map<std::string, uint64_t> units = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  command.add_option("--unused-for", selection.unused_for, "Such as 90s, 30m, 12h or 7d")
      ->transform(CLI::AsNumberWithUnit(units, CLI::AsNumberWithUnit::UNIT_REQUIRED, "s|m|h|d"));
}

CLI::Option* AddSelection(CLI::App& command, AdminOptions& options) {
  AddFilters(command, options.selection);
  return command.add_option("WHAT", options.subjects, "Keys, PTX files, binaries and folders")
      ->check(CheckNotEmpty);
}

CLI::App& AddChange(CLI::App& command, AdminOptions& options) {
  AddSelection(command, options);
  command.add_flag("--all", options.selection.all, "Every entry");
  return command;
}

}  // namespace

AdminCommands::AdminCommands(CLI::App& app) {
  CLI::App& list = Add(app, "list", "List the cache's entries, the latest used first", RunList);
  AddSelection(list, options_);
  list.add_option("--limit", options_.limit, "At most this many")->check(CLI::PositiveNumber);
  AddSelection(Add(app, "inspect", "Show all about entries", RunInspect), options_)->required();
  AddChange(Add(app, "pin", "Keep entries from being evicted", RunPin), options_);
  AddChange(Add(app, "unpin", "Let entries be evicted again", RunUnpin), options_);
  AddChange(Add(app, "evict", "Remove entries from the cache", RunEvict), options_)
      .add_flag("--shared", options_.shared, "Remove them from the bucket too, cached here or not");
  AddSelection(Add(app, "verify", "Read entries, and drop damaged ones", RunVerify), options_);

  CLI::App& backup = Add(app, "backup", "Write the cache to a file, while it serves", RunBackup);
  backup.add_option("FILE,-o,--output", options_.file, "Where to write; - is standard output")
      ->required()
      ->check(CheckNotEmpty);
  AddFilters(backup, options_.selection);
  CLI::App& restore = Add(app, "restore", "Add a backup's entries to the cache", RunRestore);
  restore.add_option("FILE", options_.file, "The backup; - is standard input")->required();
  restore.add_flag("--dry-run", options_.dry_run, "Check the file, and store nothing");
}

std::optional<int> AdminCommands::Run(const Settings& settings, const std::string& root) const {
  if (chosen_ == nullptr) return std::nullopt;
  AdminClient admin(settings, root);
  return chosen_(admin, options_);
}

CLI::App& AdminCommands::Add(CLI::App& app, const std::string& name, const std::string& help,
                             Command run) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.group("ADMINISTRATION")->callback([this, run] { chosen_ = run; });
  command.add_flag("--json", options_.json, "Print the result as JSON");
  return command;
}

}  // namespace ptxd::client
