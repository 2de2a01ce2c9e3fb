// herd: 1,000 clients ask for one cold module at once, each through the SDK's transport and with a
// connection of its own. The baseline is one client alone.
#include <sys/resource.h>

#include <chrono>
#include <cstdio>
#include <format>
#include <latch>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "client/common/sha256.h"
#include "client/transport/grpc_transport.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

constexpr int kClients = 1000;
constexpr int kSteps = 20'000;

// One kernel, in about 1 MB.
std::string MakeModule() {
  std::string ptx =
      ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry herd(.param .u64 data) {\n"
      ".reg .u64 %p;\n.reg .f32 %a, %b;\nld.param.u64 %p, [data];\nld.global.v2.f32 {%a, %b}, "
      "[%p];\n";
  for (int step = 0; step < kSteps; ++step) {
    ptx += std::format("\tfma.rn.f32 %a, %a, %b, 0f{:08X}; // step {}\n", 0x3F000000 + step * 97,
                       step);
  }
  return ptx + "st.global.f32 [%p], %a;\nret;\n}\n";
}

struct Run {
  double seconds = 0;
  uint64_t compiles = 0;
  int errors = 0;
  std::set<std::string> answers;
  double peak_megabytes = 0;
};

Run Stampede(const std::string& ptx, int clients) {
  Daemon daemon({"--listen", "127.0.0.1:0"});
  const client::Settings settings{.servers = {daemon.address()}};
  const client::Source source{client::Sha256(ptx), [&] { return std::string_view(ptx); }};
  Run run;
  std::mutex mutex;
  std::latch start(clients + 1);
  std::vector<std::jthread> threads(clients);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      // As the shim does.
      client::GrpcTransport transport(settings, "");
      const auto manifest = transport.GetManifest(source);
      const auto answer =
          manifest.ok() ? transport.Translate(source, {.target = "gfx942", .kernels = {"herd"}})
                        : manifest.error();
      const std::lock_guard lock(mutex);
      if (answer.ok() && !answer->data.empty()) {
        run.answers.insert(answer->data);
      } else if (run.errors++ == 0) {
        std::fprintf(stderr, "herd: %s\n",
                     answer.ok() ? "refused" : answer.error().message.c_str());
      }
    });
  }
  const auto began = std::chrono::steady_clock::now();
  start.arrive_and_wait();
  threads.clear();
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  run.peak_megabytes = daemon.process().PeakMegabytes();
  const auto stats = client::GrpcTransport(settings, "").GetStats();
  for (const auto& [name, value] : *stats) {
    if (name == "compiles") run.compiles = value;
  }
  return run;
}

}  // namespace
}  // namespace ptxd::test

int main() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  const std::string ptx = ptxd::test::MakeModule();
  std::printf("%.1f MB of PTX\nclients compiles errors answers seconds  ratio  daemon's peak, MB\n",
              ptx.size() / 1e6);
  double alone = 0;
  bool met = true;
  for (const int clients : {1, ptxd::test::kClients}) {
    const auto run = ptxd::test::Stampede(ptx, clients);
    if (clients == 1) alone = run.seconds;
    std::printf("%7d %8lu %6d %7zu %7.2f %5.2fx  %.0f\n", clients, run.compiles, run.errors,
                run.answers.size(), run.seconds, run.seconds / alone, run.peak_megabytes);
    met &= run.compiles == 1 && run.errors == 0 && run.answers.size() == 1;
  }
  return met ? 0 : 1;
}
