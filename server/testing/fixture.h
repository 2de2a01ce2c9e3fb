// A daemon on the fake worker, and a client of it.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/daemon.h"
#include "tests/support/process.h"
#include "tests/support/rpc.h"

namespace ptxd::test {

inline constexpr const char* kDaemonProgram = "server/ptxd";
inline constexpr const char* kFakeWorker = "server/testing/fake_worker";

MATCHER_P2(FailsWith, code, words, "") {
  *result_listener << "status " << arg.status.error_code() << ": " << arg.status.error_message();
  return arg.status.error_code() == code &&
         arg.status.error_message().find(words) != std::string::npos;
}

class DaemonFixture : public testing::Test {
 protected:
  using Translation = Reply<v1::TranslateResponse>;

  void Start(std::vector<std::string> flags = {}, int workers = 2) {
    std::filesystem::create_symlink(std::filesystem::absolute(kFakeWorker), worker());
    flags.insert(flags.end(), {"--worker-path", worker(), "--workers", std::to_string(workers)});
    daemon_.emplace(flags, kDaemonProgram);
    rpc_.emplace(daemon_->address());
  }

  void Restart(int signal = SIGTERM) {
    rpc_.reset();
    daemon_->Stop(signal);
    daemon_->Start();
    rpc_.emplace(daemon_->address());
  }

  std::string worker() const { return files_ / "worker"; }

  Translation Translate(const std::string& script, const std::vector<std::string>& kernels = {}) {
    return rpc_->Translate(MakeRequest(rpc_->Upload(script), "gfx90a", kernels));
  }

  std::future<Translation> TranslateLater(const std::string& script) {
    return std::async(std::launch::async, [this, script] { return Translate(script); });
  }

  // The word that holds a worker until Open.
  std::string Gate(const std::string& name = "gate") const { return " gate=" + files_ / name; }
  void Open(const std::string& name = "gate") const { WriteFile(files_ / name, ""); }
  // Gives the id of the worker that is held.
  pid_t AwaitGate(const std::string& name = "gate") const {
    const std::string reached = files_ / (name + ".reached");
    Eventually([&] { return std::filesystem::exists(reached); });
    return std::stoi(ReadFile(reached));
  }

  TempDir files_;
  std::optional<Daemon> daemon_;
  std::optional<Rpc> rpc_;
};

}  // namespace ptxd::test
