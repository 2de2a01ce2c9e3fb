// hit VALKEY_SERVER [wire|compiling|entries|tls...]: the tables of "Hits" in docs/performance.md.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <format>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/bench/hit/compile_load.h"
#include "tests/bench/hit/load.h"
#include "tests/bench/hit/servers.h"
#include "tests/bench/hit/valkey.h"
#include "tests/support/bytes.h"
#include "tests/support/certificates.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

using namespace std::chrono_literals;

constexpr double kIdleMegabytes = 150;
constexpr double kMillionMegabytes = 256;

struct Case {
  const char* name;
  Entries entries;
  int clients;
  // For each server.
  std::chrono::milliseconds time;
  // The targets, against the bare server.
  double latency = 1.25;
  double throughput = 0.8;
};
constexpr Case kFromMemory[] = {
    {"4 KB", {4 << 10}, 1, 750ms},     {"4 KB", {4 << 10}, 64, 750ms},
    {"256 KB", {256 << 10}, 1, 750ms}, {"256 KB", {256 << 10}, 64, 1000ms},
    {"8 MB", {8 << 20}, 1, 1500ms},    {"8 MB", {8 << 20}, 64, 2000ms}};
// More bytes than the daemon keeps in memory.
constexpr Case kFromFiles[] = {{"256 KB, file", {256 << 10, 160}, 1, 500ms, 2, 0.5},
                               {"8 MB, file", {8 << 20, 5}, 1, 500ms, 2, 0.5}};

std::string AtMost(double ratio, double target) {
  return std::format("{:5.2f}x {} {:.2f}", ratio, ratio <= target ? "<=" : "MISSES", target);
}

std::string AtLeast(double ratio, double target) {
  return std::format("{:5.2f}x {} {:.2f}", ratio, ratio >= target ? ">=" : "MISSES", target);
}

void CompareOnTheWire(FilledDaemon& daemon, const Valkey& valkey, const Case& what) {
  const BareServer bare_server(what.entries.bytes);
  const auto timings = Measure(
      {daemon.Serve(what.entries), bare_server.Serve(), valkey.Serve(Noise(what.entries.bytes))},
      what.clients, what.time);
  const Timing& hit = timings[0];
  const Timing& bare = timings[1];
  const Timing& get = timings[2];
  std::printf("%-12s %7d | %7.0f %7.0f %7.0f %-18s | %6.0f %6.0f %6.0f %-18s | %5.0f %5.0f\n",
              what.name, what.clients, hit.median, bare.median, get.median,
              AtMost(hit.median / bare.median, what.latency).c_str(), hit.calls_per_second,
              bare.calls_per_second, get.calls_per_second,
              AtLeast(hit.calls_per_second / bare.calls_per_second, what.throughput).c_str(),
              hit.cpu, bare.cpu);
}

std::vector<Entries> Contents() {
  std::vector<Entries> contents;
  for (const Case& what : kFromMemory) contents.push_back(what.entries);
  for (const Case& what : kFromFiles) contents.push_back(what.entries);
  return contents;
}

void Wire(const std::string& valkey_program) {
  FilledDaemon daemon(Contents());
  const Valkey valkey(valkey_program);
  const double at_start = daemon.process().ResidentMegabytes();
  std::printf(
      "                     | median, microseconds                       | calls a second       "
      "                   | server's CPU\n"
      "size         clients |     hit    bare  Valkey  hit/bare, target  |    hit   bare Valkey "
      " hit/bare, target  |   hit  bare\n");
  for (const Case& what : kFromMemory) CompareOnTheWire(daemon, valkey, what);
  for (const Case& what : kFromFiles) CompareOnTheWire(daemon, valkey, what);
  UploadALibrary(daemon.address());
  std::this_thread::sleep_for(2s);
  const double after = daemon.process().ResidentMegabytes();
  std::printf("Idle daemon: %.0f MB at start, %.0f MB after hits and uploads. Of %.0f MB: %s\n\n",
              at_start, after, kIdleMegabytes, AtMost(after / kIdleMegabytes, 1).c_str());
}

void WhileCompiling() {
  FilledDaemon daemon(Contents());
  const auto p99 = [&](const Case& what) {
    return Measure({daemon.Serve(what.entries)}, what.clients, what.time)[0].p99;
  };
  std::vector<double> idle;
  for (const Case& what : kFromMemory) idle.push_back(p99(what));
  CompileLoad load(daemon.address());
  std::printf(
      "                     | 99th percentile, microseconds        | kernels\n"
      "size         clients |    idle compiling  ratio, target     | compiled\n");
  for (size_t i = 0; const Case& what : kFromMemory) {
    const uint64_t before = load.Check();
    const double busy = p99(what);
    std::printf("%-12s %7d | %7.0f %9.0f %-18s | %lu\n", what.name, what.clients, idle[i], busy,
                AtMost(busy / idle[i], 3).c_str(), load.Check() - before);
    ++i;
  }
  std::printf("\n");
}

// Small entries, so that finding one is as large a part of a hit as it can be.
void ManyEntries() {
  constexpr Entries kFew{256, 10'000};
  constexpr Entries kMany{256, 1'000'000};
  FilledDaemon few({kFew});
  FilledDaemon many({kMany});
  // The few then come from memory, and the many from files.
  const Client warm = few.Serve(kFew).connect();
  for (int i = 0; i < kFew.count; ++i) warm();
  std::printf(
      "clients | median, microseconds                    | server's CPU\n"
      "        | 1,000,000 10,000 entries, ratio, target |\n");
  for (const int clients : {1, 64}) {
    const auto timings = Measure({many.Serve(kMany), few.Serve(kFew)}, clients, 1500ms);
    std::printf("%7d | %9.0f %6.0f %-22s | %5.0f %5.0f\n", clients, timings[0].median,
                timings[1].median, AtMost(timings[0].median / timings[1].median, 1.5).c_str(),
                timings[0].cpu, timings[1].cpu);
  }
  const double peak = many.process().PeakMegabytes();
  std::printf("With %lu entries: %.0f MB now, %.0f MB at the peak. Of %.0f MB: %s\n",
              Rpc(many.address()).Stats().entries(), many.process().ResidentMegabytes(), peak,
              kMillionMegabytes, AtMost(peak / kMillionMegabytes, 1).c_str());
}

// With a token too, as a cluster would have it.
void Tls() {
  const std::string token = "bench-0123456789abcdef";
  const TempDir folder;
  WriteFile(folder / "tokens", "reader bench " + token);
  const Authority authority;
  const Authority::Leaf leaf = authority.Issue("server");
  // 16 KB is the median for one kernel of the corpus.
  std::vector<Case> cases = {{"16 KB", {16 << 10}, 1, 750ms}, {"16 KB", {16 << 10}, 64, 750ms}};
  std::vector<Entries> contents = Contents();
  contents.push_back(cases[0].entries);
  std::ranges::copy(kFromMemory, std::back_inserter(cases));
  std::ranges::stable_sort(cases, {}, [](const Case& what) { return what.entries.bytes; });
  FilledDaemon plain(contents);
  FilledDaemon secure(
      contents, {"--tls-cert", leaf.cert, "--tls-key", leaf.key, "--tokens", folder / "tokens"},
      {.ca = authority.ca(), .token = token});
  std::printf(
      "                     | calls a second                     | server's CPU\n"
      "size         clients |    TLS  plain  ratio, target       |   TLS plain\n");
  for (const Case& what : cases) {
    const auto timings = Measure({secure.Serve(what.entries), plain.Serve(what.entries)},
                                 what.clients, 2 * what.time);
    std::printf("%-12s %7d | %6.0f %6.0f %-20s | %5.0f %5.0f\n", what.name, what.clients,
                timings[0].calls_per_second, timings[1].calls_per_second,
                AtLeast(timings[0].calls_per_second / timings[1].calls_per_second, 0.7).c_str(),
                timings[0].cpu, timings[1].cpu);
  }
}

}  // namespace
}  // namespace ptxd::test

int main(int argc, char** argv) try {
  const std::set<std::string> all = {"wire", "compiling", "entries", "tls"};
  const auto parts = argc > 2 ? std::set<std::string>(argv + 2, argv + argc) : all;
  if (argc < 2 || !std::ranges::includes(all, parts)) {
    throw std::runtime_error("usage: hit VALKEY_SERVER [wire|compiling|entries|tls...]");
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  if (parts.contains("wire")) ptxd::test::Wire(argv[1]);
  if (parts.contains("compiling")) ptxd::test::WhileCompiling();
  if (parts.contains("entries")) ptxd::test::ManyEntries();
  if (parts.contains("tls")) ptxd::test::Tls();
} catch (const std::exception& error) {
  // Catching unwinds the stack, which ends the servers.
  std::fprintf(stderr, "hit: %s\n", error.what());
  return 1;
}
