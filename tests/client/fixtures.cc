#include "tests/client/fixtures.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace ptxd::test {
namespace {

// Those with that text at the start of an argument or of their working folder.
std::vector<pid_t> FindProcesses(std::string_view program, const std::string& place) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t pid = std::strtol(entry.path().filename().c_str(), nullptr, 10);
    std::ifstream file(entry.path() / "cmdline");
    std::vector<std::string> words;
    for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
    if (pid <= 0 || words.empty() || !words[0].ends_with(program)) continue;
    std::error_code ignored;
    words.push_back(std::filesystem::read_symlink(entry.path() / "cwd", ignored));
    const auto is_there = [&](const std::string& word) { return word.starts_with(place); };
    if (std::ranges::any_of(words, is_there)) found.push_back(pid);
  }
  return found;
}

}  // namespace

CacheFolder::~CacheFolder() {
  for (const pid_t daemon : daemons()) kill(daemon, SIGTERM);
  Eventually([&] { return daemons().empty(); });
}

std::vector<pid_t> CacheFolder::daemons() const {
  return FindProcesses("/ptxd", std::filesystem::canonical(parent_.path()) / "");
}

std::vector<pid_t> CacheFolder::helpers() const { return FindProcesses("/ptxd-transport", path_); }

ScriptedDaemon::ScriptedDaemon(std::vector<std::string> flags) {
  std::filesystem::create_symlink(std::filesystem::absolute("server/testing/fake_worker"),
                                  folder_ / "worker");
  flags.insert(flags.end(), {"--worker-path", folder_ / "worker", "--workers", "1"});
  daemon_.emplace(flags);
}

void ScriptedDaemon::Upgrade(std::string_view fingerprint) {
  daemon_->Stop();
  WriteFile(folder_ / "worker.fingerprint", fingerprint);
  daemon_->Start();
}

Outcome Ptxctl(std::vector<std::string> words, const Environment& environment) {
  words.insert(words.begin(), TreePath("bin/ptxctl"));
  return RunProgram(words, environment);
}

ClientPtr MakeClient(const std::string& server, const CacheFolder& cache,
                     const Environment& settings) {
  unsetenv("PTXD_SERVER");
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
  const ptxd_client_options options{sizeof options, server.c_str(), cache.path().c_str()};
  ptxd_client* client = nullptr;
  const ptxd_status status = ptxd_client_create(&options, &client);
  for (const auto& [name, value] : settings) unsetenv(name.c_str());
  if (status != PTXD_OK) throw std::runtime_error(ptxd_last_error());
  return {client, ptxd_client_destroy};
}

ModulePtr MakeModule(const ClientPtr& client, std::string_view ptx) {
  const ptxd_module_options options{.struct_size = sizeof options, .name = "test.ptx"};
  ptxd_module* module = nullptr;
  if (ptxd_module_create(client.get(), ptx.data(), ptx.size(), &options, &module) != PTXD_OK) {
    throw std::runtime_error(ptxd_last_error());
  }
  return {module, ptxd_module_destroy};
}

Translated Translate(const ModulePtr& module, ptxd_translate_options options) {
  options.struct_size = sizeof options;
  ptxd_object* object = nullptr;
  const ptxd_status status = ptxd_module_translate(module.get(), &options, &object);
  return {status, {object, ptxd_object_destroy}, status == PTXD_OK ? "" : ptxd_last_error()};
}

}  // namespace ptxd::test
