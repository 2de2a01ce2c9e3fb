// ptxctl: the command line. docs/ptxctl.md is its manual.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/admin_commands.h"
#include "client/cli/bundled_hip.h"
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/cli/run.h"
#include "client/common/posix.h"
#include "client/common/settings.h"
#include "client/transport/grpc_transport.h"
#include "proto/target.h"

namespace ptxd::client {
namespace {

// What is made for the shim follows its setting.
constexpr const char* kShimWaveMode = "PTXD_WAVE_MODE";

// Stores the index of the name that was given. The first is the default.
CLI::Option* AddChoice(CLI::App& command, const std::string& flag, auto& index,
                       const std::vector<std::string>& names, const std::string& help) {
  const auto store = [&index, names](const std::string& name) {
    index = std::ranges::find(names, name) - names.begin();
  };
  return command.add_option_function<std::string>(flag, store, help)
      ->check(CLI::IsMember(names))
      ->default_str(names.front());
}

CLI::Option* AddWaveMode(CLI::App& command, auto& mode) {
  return AddChoice(command, "--wave-mode", mode, {kWaveModes.begin(), kWaveModes.end()},
                   "How warps run on targets that have only waves of 64");
}

std::string MakeCanonical(std::string& spelling) {
  const Target* target = FindTarget(spelling);
  if (target == nullptr) return UnknownTargetMessage(spelling);
  spelling = target->name;
  return "";
}

CLI::App& AddSingle(CLI::App& app, const std::string& name, const std::string& help,
                    TranslateOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("FILE", options.file, "PTX, or a binary that holds it; - is standard input")
      ->required();
  command.add_option("--target", options.request.target, "The GPU, such as gfx90a")
      ->required()
      ->transform(CLI::Validator(MakeCanonical, ""));
  command.add_option("--kernel", options.request.kernels, "Only this kernel; may be repeated")
      ->allow_extra_args(false);
  return command;
}

CLI::App& AddTranslate(CLI::App& app, TranslateOptions& options) {
  CLI::App& command = AddSingle(app, "translate", "Make one code object from a PTX file", options);
  command.add_option("-o,--output", options.output, "Where to write; - is standard output")
      ->required();
  AddWaveMode(command, options.request.wave_mode);
  AddChoice(command, "--emit", options.request.format, {"hsaco", "llvm", "asm"}, "What to write");
  return command;
}

CLI::App& AddBatch(CLI::App& app, const std::string& name, const std::string& help,
                   BatchOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("PATH", options.paths, "PTX files, binaries, folders and PTXD_RECORD lists")
      ->required();
  const auto store = [&options](const std::vector<std::string>& targets) {
    for (const std::string& target : targets) {
      if (std::ranges::count(options.targets, target) == 0) options.targets.push_back(target);
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--target", store,
                                                     "The GPUs, such as gfx90a,gfx1100")
      ->required()
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::Validator(MakeCanonical, ""));
  command.add_flag("--json", options.json, "Print the report as JSON");
  return command;
}

// Takes the program's words off the end of the command line, so that none is read as ours.
CLI::App& AddRun(CLI::App& app, RunOptions& options, int& argc, char** argv) {
  CLI::App& command = *app.add_subcommand("run", "Run a CUDA program on the shims");
  command.usage("ptxctl run [--force] -- PROGRAM [ARGS...]");
  command.add_flag("--force", options.force, "Start it even if it is expected to fail");
  const std::vector<std::string> words(argv, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  const auto name = std::find_if(words.begin(), dashes, [&](const std::string& word) {
    return app.get_subcommand_no_throw(word) != nullptr;
  });
  if (dashes != words.end() && *name == "run") {
    options.command.assign(dashes + 1, words.end());
    argc = static_cast<int>(dashes - words.begin());
  }
  command.callback([&options] {
    if (options.command.empty()) throw CLI::RequiredError("-- PROGRAM");
  });
  return command;
}

CLI::App& AddWarming(CLI::App& app, const std::string& name, const std::string& help,
                     BatchOptions& options) {
  CLI::App& command = AddBatch(app, name, help, options);
  AddWaveMode(command, options.wave_mode)->envname(kShimWaveMode);
  CLI::Option* paths = command.get_option("PATH")->required(false);
  command.add_flag("--from-cache", options.from_cache, "Take what the daemon's clients use")
      ->excludes(paths);
  command.callback([&options] {
    if (options.paths.empty() && !options.from_cache)
      throw CLI::RequiredError("PATH or --from-cache");
  });
  return command;
}

int Main(int argc, char** argv) {
  CLI::App app("Turns NVIDIA PTX into AMD GPU code objects, through a ptxd daemon.", "ptxctl");
  app.require_subcommand(0, 1)->fallthrough();
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    // Some of CLI11's messages have the program's name already.
    const std::string what = error.what();
    return (what.starts_with("ptxctl: ") ? "" : "ptxctl: ") + what +
           "\nRun with --help for the usage.\n";
  });
  std::string server;
  app.add_option("--server", server,
                 "HOST:PORT or unix:PATH, or several with commas. Default: $PTXD_SERVER, or else "
                 "your private daemon");

  TranslateOptions one;
  BatchOptions many;
  bool json = false;
  const CLI::App& translate = AddTranslate(app, one);
  const CLI::App& warm =
      AddWarming(app, "warm", "Compile kernels into the cache ahead of time", many);
  CLI::App& bundle = AddWarming(app, "export", "Write a bundle that serves with no daemon", many);
  bundle.add_option("-o,--output", one.output, "The bundle, for PTXD_BUNDLE")->required();
  CLI::App& explain = AddSingle(app, "explain", "Say whether a file would hit, and why not", one);
  AddWaveMode(explain, one.request.wave_mode)->envname(kShimWaveMode);
  explain.add_flag("--json", json, "Print the answer as JSON");
  CLI::App& doctor = *app.add_subcommand("doctor", "Check HIP, the GPU, the server and the cache");
  doctor.add_flag("--json", json, "Print the findings as JSON");
  const CLI::App& check =
      AddBatch(app, "check", "Say what will translate, and what will run", many);
  app.add_subcommand("stats", "Print the daemon's counters")
      ->add_flag("--json", json, "Print them as JSON");
  AdminCommands admin(app);
  RunOptions program;
  const CLI::App& run = AddRun(app, program, argc, argv);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kWrongUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }

  const Result<Settings> settings = ResolveSettings(server, "");
  if (!settings.ok()) return Report(settings.error());
  const std::string root = InstallRoot("/proc/self/exe", 1);
  if (run || doctor) UseBundledHipIfNeeded(root);
  if (run) return RunProgram(root, *settings, program);
  if (doctor) return RunDoctor(*settings, root, json);
  if (const auto status = admin.Run(*settings, root)) return *status;
  GrpcTransport transport(*settings, root);
  if (translate) return RunTranslate(transport, one);
  if (warm) return RunWarm(transport, many);
  if (bundle) return RunExport(transport, many, one.output);
  if (explain) return RunExplain(transport, one, json);
  if (check) return RunCheck(transport, root, many);
  return RunStats(transport, json);
}

}  // namespace
}  // namespace ptxd::client

int main(int argc, char** argv) {
  using ptxd::client::ErrorKind;
  const int status = ptxd::client::Main(argc, argv);
  if (std::cout.flush()) return status;
  return ptxd::client::Report({ErrorKind::kInternal, "cannot write to standard output"});
}
