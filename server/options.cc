#include "server/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <string>

#include "cache/rocks_store.h"

namespace ptxd::server {
namespace {

constexpr int kWrongUsage = 2;

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Rewrites "1.5GiB" as bytes. CLI11's own takes no fractions.
std::string ToBytes(std::string& text) {
  double number = 0;
  const char* end = absl::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(end));
  double scale = unit.empty() || unit == "b" ? 1 : 0;
  for (int power = 1; const std::string prefix : {"k", "m", "g", "t"}) {
    if (unit == prefix || unit == prefix + "b") scale = std::pow(1000, power);
    if (unit == prefix + "i" || unit == prefix + "ib") scale = std::pow(1024, power);
    ++power;
  }
  const double bytes = number * scale;
  if (!(bytes >= cache::kSmallestStore && bytes < 0x1p62)) {
    return "expected a size of at least 256KiB, such as 500MB or 10GiB";
  }
  text = std::to_string(static_cast<uint64_t>(bytes));
  return "";
}

void AddSize(CLI::App& app, const char* name, uint64_t& size, const char* preset,
             const char* help) {
  app.add_option(name, size, help)
      ->type_name("SIZE")
      ->transform(CLI::Validator(ToBytes, ""))
      ->default_val(preset);
}

void AddSeconds(CLI::App& app, const char* name, absl::Duration& time, const char* help) {
  CLI::Option* option = app.add_option_function<double>(
                               name, [&time](double s) { time = absl::Seconds(s); }, help)
                            ->type_name("SECONDS")
                            ->check(CLI::Range(0.001, 1e9).description(""));
  if (time != absl::InfiniteDuration())
    option->default_str(std::to_string(absl::ToInt64Seconds(time)));
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  Options options{
      .workers = UsableCores(),
      .worker = {.program =
                     std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
                     "libexec/ptxd/ptxd-worker",
                 .time_limit = absl::Minutes(30),
                 .niceness = 10},
      .worker_idle = absl::Seconds(10),
      .idle_exit = absl::InfiniteDuration(),
      .drain_timeout = absl::Minutes(5),
  };
  const auto parse_address = [&](const std::string& text) {
    const auto address = Address::Parse(text);
    if (address.ok()) options.listen = *address;
    return std::string(address.status().message());
  };
  std::string listen = "127.0.0.1:7890";
  parse_address(listen);

  CLI::App app("Translates NVIDIA PTX to AMD code objects, and caches them.", "ptxd");
  app.add_option("--listen", listen, "HOST:PORT or unix:PATH. Port 0 picks a free one")
      ->type_name("ADDRESS")
      ->capture_default_str()
      ->check(parse_address);
  app.add_option("--data-dir", options.data_dir, "The folder for the cache")
      ->type_name("DIR")
      ->required();
  AddSize(app, "--max-cache-size", options.max_cache_size, "10GiB", "The most disk for the cache");
  app.add_option("--workers", options.workers, "How many compiles run at once")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(1, 1024).description(""));
  AddSeconds(app, "--worker-timeout", options.worker.time_limit, "The time limit for one kernel");
  AddSize(app, "--worker-memory", options.worker.memory_limit, "8GiB", "One worker's memory limit");
  AddSeconds(app, "--worker-cpu-time", options.worker.cpu_limit, "The CPU time for one kernel");
  AddSize(app, "--worker-file-size", options.worker.file_size_limit, "4GiB",
          "The largest temporary file of a worker");
  app.add_option("--worker-sandbox", options.worker.sandbox, "Whether workers confine themselves")
      ->type_name("on|off")
      ->default_str("on");
  AddSeconds(app, "--worker-idle", options.worker_idle, "End a worker that is idle for this long");
  app.add_option("--worker-nice", options.worker.niceness, "How far workers yield to hits")
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(0, 19).description(""));
  app.add_option("--worker-path", options.worker.program, "Another program than ptxd-worker")
      ->type_name("FILE");
  AddSeconds(app, "--idle-exit", options.idle_exit, "Exit after this long with no calls");
  AddSeconds(app, "--drain-timeout", options.drain_timeout, "How long SIGTERM waits for calls");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  return options;
}

}  // namespace ptxd::server
