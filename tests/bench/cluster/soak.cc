// soak [SECONDS]: mixed calls for ten times what the cache holds, with every answer checked. The
// scripted worker stands in for the compiler, which could not turn the cache over so often.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <format>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "cache/local/data_folder.h"
#include "tests/support/bytes.h"
#include "tests/support/daemon.h"
#include "tests/support/http.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kCacheBytes = 128 << 20;
constexpr int kClients = 8;
constexpr int kKernels = 4;
constexpr size_t kLargestKernel = 1 << 20;
constexpr int kCallsOfAConnection = 50;
constexpr int kWindows = 10;

struct Module {
  std::string Name(int kernel) const { return std::format("m{}k{}", number, kernel); }

  std::string Script() const {
    std::string script = "kernel unsupported bad\n";
    for (int i = 0; i < kKernels; ++i)
      script += std::format("kernel {} size={}\n", Name(i), sizes[i]);
    return script;
  }

  size_t number;
  std::array<size_t, kKernels> sizes;
};

// Sizes are spread evenly over their logarithms, from 2 KiB to 1 MiB.
std::vector<Module> MakeModules() {
  std::vector<Module> modules;
  std::mt19937 random;
  for (uint64_t total = 0; total < 10 * kCacheBytes;) {
    for (size_t& size : modules.emplace_back(modules.size()).sizes) {
      total += size =
          static_cast<size_t>(std::exp2(std::uniform_real_distribution(11.0, 20.0)(random)));
    }
  }
  return modules;
}

class Load {
 public:
  explicit Load(std::string address) : address_(std::move(address)) {}

  void Run(const std::stop_token& stop, int seed) {
    std::mt19937 random(seed);
    while (!stop.stop_requested()) {
      Rpc rpc(address_);
      for (int i = 0; i < kCallsOfAConnection; ++i, ++calls) {
        // A tenth of the modules get two thirds of the calls.
        const double draw = std::pow(std::uniform_real_distribution()(random), 6);
        const Module& module = modules_[static_cast<size_t>(draw * modules_.size())];
        const unsigned choice = random();
        grpc::Status status = Call(rpc, module, choice);
        for (int tries = 0; tries < 3 && status.error_code() == grpc::NOT_FOUND; ++tries) {
          rpc.Upload(module.Script());
          status = Call(rpc, module, choice);
        }
        if (!status.ok() && errors++ == 0)
          std::fprintf(stderr, "soak: %s\n", status.error_message().c_str());
        std::this_thread::sleep_for(10ms);
      }
    }
  }

  std::atomic<uint64_t> calls = 0;
  std::atomic<uint64_t> errors = 0;

 private:
  grpc::Status Call(Rpc& rpc, const Module& module, unsigned choice) {
    const std::string digest = Digest(module.Script());
    const int kernel = choice / 100 % kKernels;
    const unsigned percent = choice % 100;
    if (percent < 2) return rpc.Warm(digest).status;
    if (percent < 10) return rpc.GetManifest(digest).status;
    if (percent < 13) {
      // Leaves without reading.
      grpc::ClientContext context;
      rpc.stub().Translate(&context, MakeRequest(digest));
      return grpc::Status::OK;
    }
    const bool whole = percent < 20;
    std::string expected = "link:";
    for (int i = 0; i < kKernels; ++i) {
      if (!whole && i != kernel) continue;
      expected.append("<" + module.Name(i) + " gfx90a 0>").append(noise_, 0, module.sizes[i]);
    }
    const auto reply = rpc.Translate(whole ? MakeRequest(digest)
                                           : MakeRequest(digest, "gfx90a", {module.Name(kernel)}));
    if (!reply.status.ok() || reply->data() == expected) return reply.status;
    return {grpc::DATA_LOSS, "a wrong answer"};
  }

  const std::string address_;
  const std::vector<Module> modules_ = MakeModules();
  const std::string noise_ = Noise(kLargestKernel);
};

double Mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

bool Soak(std::chrono::seconds time) {
  Daemon daemon({"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--max-cache-size",
                 std::to_string(kCacheBytes), "--log-level", "warning", "--worker-path",
                 std::filesystem::absolute("server/testing/fake_worker")});
  Load load(daemon.address());
  std::vector<std::jthread> clients;
  clients.reserve(kClients);
  for (int seed = 0; seed < kClients; ++seed)
    clients.emplace_back([&, seed](const std::stop_token& stop) { load.Run(stop, seed); });

  std::printf("seconds   calls    hits evictions  memory, MB  most disk/limit\n");
  std::vector<double> memory;
  double most_disk = 0;
  for (int window = 1; window <= kWindows; ++window) {
    std::vector<double> samples;
    double disk = 0;
    for (const auto end = std::chrono::steady_clock::now() + time * 1.0 / kWindows;
         std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(20ms)) {
      samples.push_back(daemon.process().ResidentMegabytes());
      disk = std::max(disk, 1.0 * cache::DiskUsage(daemon.data_dir()) / kCacheBytes);
    }
    memory.push_back(Mean(samples));
    most_disk = std::max(most_disk, disk);
    std::printf("%7ld %7lu %7.0f %9.0f %11.0f %15.2fx\n", time.count() * window / kWindows,
                load.calls.load(), ReadMetric(daemon.http(), "ptxd_hits_total"),
                ReadMetric(daemon.http(), "ptxd_evictions_total"), memory.back(), disk);
  }
  clients.clear();
  // The first window fills the caches.
  const double growth = Mean(std::span(memory).last(3)) / Mean(std::span(memory).subspan(1, 3));
  std::printf(
      "Errors and wrong answers: %lu\nMemory, the last three windows against the second to fourth: "
      "%.2fx %s 1.10\n"
      "Disk against --max-cache-size: %.2fx %s 1.20\n",
      load.errors.load(), growth, growth <= 1.1 ? "<=" : "MISSES", most_disk,
      most_disk <= 1.2 ? "<=" : "MISSES");
  return load.errors == 0;
}

}  // namespace
}  // namespace ptxd::test

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return ptxd::test::Soak(std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 600)) ? 0 : 1;
}
