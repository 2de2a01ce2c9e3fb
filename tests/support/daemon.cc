#include "tests/support/daemon.h"

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace ptxd::test {

Daemon::Daemon(std::vector<std::string> flags, std::string program, Environment environment)
    : command_(std::move(flags)), environment_(std::move(environment)) {
  environment_["TMPDIR"] = temp_dir();
  if (std::ranges::count(command_, "--listen") == 0) {
    command_.insert(command_.end(), {"--listen", "unix:" + folder_ / "socket"});
  }
  command_.insert(command_.begin(), {std::move(program), "--data-dir", data_dir()});
  std::filesystem::create_directory(temp_dir());
  Start();
}

Outcome Daemon::Stop(int signal) {
  process_->Signal(signal);
  return process_->Wait();
}

void Daemon::Start() {
  constexpr std::string_view kReady = "ptxd: listening on ";
  process_.emplace(command_, environment_);
  std::string line;
  Eventually([&] { return (line = process_->out()).ends_with('\n') || !process_->IsRunning(); });
  if (!line.starts_with(kReady)) throw std::runtime_error("ptxd did not start: " + process_->err());
  address_ = line.substr(kReady.size(), line.find('\n') - kReady.size());
  const size_t page = line.find("http://");
  http_ = page == std::string::npos ? "" : line.substr(page, line.rfind('/') - page);
}

Environment Daemon::client_environment() const {
  return {{"PTXD_SERVER", address_}, {"PTXD_CACHE_DIR", folder_ / "client"}};
}

}  // namespace ptxd::test
