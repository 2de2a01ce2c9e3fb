#include "server/options.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "cache/local/rocks_store.h"
#include "proto/size.h"
#include "server/base/resources.h"
#include "server/layers.h"

namespace ptxd::server {
namespace {

constexpr int kWrongUsage = 2;
constexpr const char* kDefaultAddress = "127.0.0.1:7890";

// Rewrites "1.5GiB" as bytes. CLI11's own takes no fractions.
std::string ToBytes(std::string& text) {
  const std::optional<uint64_t> bytes = ParseSize(text);
  if (!bytes || *bytes < cache::kSmallestStore) {
    return "expected a size of at least 256KiB, such as 500MB or 10GiB";
  }
  text = std::to_string(*bytes);
  return "";
}

void AddSize(CLI::App& app, const char* name, uint64_t& size, const char* preset,
             const char* help) {
  app.add_option(name, size, help)
      ->type_name("SIZE")
      ->transform(CLI::Validator(ToBytes, ""))
      ->default_val(preset);
}

void AddSeconds(CLI::App& app, const char* name, absl::Duration& time, const char* help,
                double least = 0.001) {
  CLI::Option* option = app.add_option_function<double>(
                               name, [&time](double s) { time = absl::Seconds(s); }, help)
                            ->type_name("SECONDS")
                            ->check(CLI::Range(least, 1e9).description(""));
  if (time != absl::InfiniteDuration())
    option->default_str(std::to_string(absl::ToInt64Seconds(time)));
}

void AddCount(CLI::App& app, const char* name, uint64_t& count, const char* help) {
  app.add_option(name, count, help)
      ->type_name("N")
      ->capture_default_str()
      ->check(CLI::Range(1, 1 << 20).description(""));
}

void AddFile(CLI::App& app, const char* name, std::string& path, const char* help) {
  app.add_option(name, path, help)->type_name("FILE");
}

CLI::Option* AddAddress(CLI::App& app, const char* name, auto& address, const char* help) {
  const auto store = [&address](const std::string& text) { address = *Address::Parse(text); };
  return app.add_option_function<std::string>(name, store, help)
      ->type_name("ADDRESS")
      ->check([](const std::string& text) {
        return std::string(Address::Parse(text).status().message());
      });
}

// Gives `store` the index of the choice.
CLI::Option* AddChoice(CLI::App& app, const char* name, const std::vector<std::string>& choices,
                       auto store, const char* help) {
  const auto find = [choices, store](const std::string& choice) {
    store(std::ranges::find(choices, choice) - choices.begin());
  };
  return app.add_option_function<std::string>(name, find, help)
      ->type_name("")
      ->check(CLI::IsMember(choices));
}

void AddServiceFlags(CLI::App& app, Options& options) {
  AddAddress(app, "--listen", options.listen, "HOST:PORT or unix:PATH. Port 0 picks a free one")
      ->default_str(kDefaultAddress);
  AddAddress(app, "--http", options.http, "HOST:PORT for probes, metrics and the status page");
  app.add_option("--data-dir", options.data_dir, "The folder for the cache. Required")
      ->type_name("DIR");
  AddSize(app, "--max-cache-size", options.max_cache_size, "10GiB", "The most disk for the cache");
  AddCount(app, "--max-queue", options.max_queue, "The most requests that wait for workers");
  AddCount(app, "--max-uploads", options.calls.max_uploads, "The most uploads in flight");
  AddSeconds(app, "--stall-timeout", options.calls.stall_timeout,
             "Cancel a call whose client is silent for this long");
  AddSeconds(app, "--idle-exit", options.idle_exit, "Exit after this long with no calls");
  AddSeconds(app, "--drain-delay", options.drain_delay,
             "How long SIGTERM leaves it unready but serving", 0);
  AddSeconds(app, "--drain-timeout", options.drain_timeout, "How long SIGTERM waits for calls");
  AddChoice(
      app, "--log-level", {"debug", "info", "warning", "error"},
      [&options](int index) { options.log.level = static_cast<LogLevel>(index); },
      "The least that is logged")
      ->default_str("info");
  AddChoice(
      app, "--log-format", {"json", "text"},
      [&options](int index) { options.log.json = index == 0; }, "How the log's lines are written")
      ->default_str("json");
}

void AddWorkerFlags(CLI::App& app, Options& options) {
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
}

void AddSecurityFlags(CLI::App& app, Options& options) {
  AddFile(app, "--tls-cert", options.tls.certificate, "The daemon's certificate and its chain");
  AddFile(app, "--tls-key", options.tls.key, "Its private key");
  AddFile(app, "--tls-client-ca", options.tls.client_ca,
          "The authorities of clients' certificates");
  AddFile(app, "--certificate-roles", options.auth.certificate_roles,
          "Lines of ROLE[@TENANT] NAME");
  AddFile(app, "--tokens", options.auth.tokens, "Lines of ROLE[@TENANT] NAME TOKEN");
  app.add_flag("--insecure", options.insecure,
               "Beyond loopback, let anyone compile, or take tokens without TLS");
  app.add_flag("--allow-restore", options.allow_restore,
               "With no authentication, let root and this user restore a backup");
}

void AddSharedTierFlags(CLI::App& app, cache::S3Options& s3) {
  app.add_option("--s3-bucket", s3.bucket, "The bucket of the shared tier")->type_name("NAME");
  app.add_option("--s3-prefix", s3.prefix, "The folder in it")->capture_default_str();
  app.add_option("--s3-endpoint", s3.endpoint, "For a store other than AWS's")->type_name("URL");
  app.add_option("--s3-region", s3.region, "The bucket's region")->capture_default_str();
  AddFile(app, "--s3-ca", s3.ca_file, "The authorities of the store's certificate");
  AddSeconds(app, "--s3-timeout", s3.timeout, "How long a miss waits for a slow bucket", 1);
  AddChoice(
      app, "--s3-credentials", {"environment", "aws"},
      [&s3](int index) { s3.credential_chain = index == 1; },
      "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or wherever the AWS SDK looks")
      ->default_str("environment");
}

// These two give what is wrong, if anything.

std::string SettleAccess(Options& options) {
  options.worker.guards_secrets =
      !options.auth.tokens.empty() || !options.tls.key.empty() || !options.s3.bucket.empty();
  if (options.auth.tokens.empty() && options.tls.client_ca.empty()) {
    // With --insecure a proxy may stand in front, whose user id would make everyone an admin.
    options.auth.owner = options.insecure ? Right::kCompile : Right::kManage;
    if (options.allow_restore) options.auth.owner = Right::kRestore;
    options.beyond_loopback =
        "listening beyond loopback needs --tokens or --tls-client-ca. To let anyone who can "
        "connect compile, add --insecure or set PTXD_INSECURE=1";
  } else if (options.tls.certificate.empty()) {
    options.beyond_loopback =
        "--tokens beyond loopback needs --tls-cert. To take tokens in the clear, add --insecure or "
        "set PTXD_INSECURE=1";
  }
  if (options.insecure) options.beyond_loopback.clear();
  // An address that cannot be had is reported as that, later.
  return options.listen.IsLocal() || !options.listen.CheckFree().ok() ? ""
                                                                      : options.beyond_loopback;
}

std::string Settle(Options& options) {
  if (options.data_dir.empty()) return "--data-dir is required";
  if (options.http && options.http->is_unix()) return "--http takes HOST:PORT";
  if (options.tls.certificate.empty() != options.tls.key.empty())
    return "--tls-cert and --tls-key go together";
  if (!options.tls.client_ca.empty() && options.tls.certificate.empty())
    return "--tls-client-ca needs --tls-cert";
  if (!options.auth.certificate_roles.empty() && options.tls.client_ca.empty())
    return "--certificate-roles needs --tls-client-ca";

  cache::S3Options& s3 = options.s3;
  s3.prefix = absl::StripSuffix(absl::StripPrefix(s3.prefix, "/"), "/");
  if (!s3.endpoint.empty() && s3.bucket.empty()) return "--s3-endpoint needs --s3-bucket";
  if (s3.bucket.find_first_of("/ ") != std::string::npos)
    return "--s3-bucket takes a name, and --s3-prefix a folder";
  if (!s3.endpoint.empty() &&
      (absl::StrContains(s3.endpoint, '@') ||
       !(s3.endpoint.starts_with("http://") || s3.endpoint.starts_with("https://")))) {
    return "--s3-endpoint takes http://HOST:PORT or https://HOST:PORT, with no credentials";
  }

  return SettleAccess(options);
}

// Applies the file's settings and then the environment's. Gives what is wrong, if anything.
std::string ApplyLayers(CLI::App& app, const std::vector<std::string>& names, std::string config,
                        bool reads_environment) {
  if (const char* named = std::getenv("PTXD_CONFIG");
      named && reads_environment && config.empty()) {
    config = named;
    if (config.empty()) return std::string(GivenButEmpty("PTXD_CONFIG").message());
  }
  absl::StatusOr<std::vector<Setting>> settings = std::vector<Setting>();
  if (!config.empty()) settings = ReadConfigFile(config, names);
  if (!settings.ok()) return std::string(settings.status().message());
  if (reads_environment) {
    const absl::StatusOr<std::vector<Setting>> variables = ReadEnvironment(names);
    if (!variables.ok()) return std::string(variables.status().message());
    std::ranges::copy(*variables, std::back_inserter(*settings));
  }
  for (const Setting& setting : *settings) {
    try {
      app.parse(std::vector{setting.flag});
    } catch (const CLI::ParseError& error) {
      return setting.origin + ": " + error.what();
    }
  }
  return "";
}

}  // namespace

std::variant<Options, int> ParseOptions(int argc, char** argv) {
  Options options{
      .listen = *Address::Parse(kDefaultAddress),
      .workers = UsableCores(),
      .worker = {.program =
                     std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() /
                     "libexec/ptxd/ptxd-worker",
                 .time_limit = absl::Minutes(30),
                 .niceness = 10},
      .worker_idle = absl::Seconds(10),
      .idle_exit = absl::InfiniteDuration(),
      .drain_timeout = absl::Minutes(5),
      .max_queue = 4096,
      .calls = {.max_uploads = 4096, .stall_timeout = absl::Minutes(1)},
      .s3 = {.prefix = "ptxd", .region = "us-east-1", .timeout = absl::Seconds(2)},
  };
  CLI::App app("Translates NVIDIA PTX to AMD code objects, and caches them.", "ptxd");
  app.footer("Each flag is also a variable, such as PTXD_DATA_DIR, and a key of the config file.");
  AddServiceFlags(app, options);
  AddWorkerFlags(app, options);
  AddSecurityFlags(app, options);
  AddSharedTierFlags(app, options.s3);
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    if (option != app.get_help_ptr()) names.push_back(option->get_single_name());
  }
  std::string config;
  bool ignores_environment = false;
  AddFile(app, "--config", config, "A TOML file of settings");
  app.add_flag("--no-environment", ignores_environment, "Take no setting from a variable");

  std::string fault(CheckArguments({argv + 1, argv + argc}).message());
  try {
    if (fault.empty()) {
      app.parse(argc, argv);
      fault = ApplyLayers(app, names, config, !ignores_environment);
      app.parse(argc, argv);
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (fault.empty()) fault = Settle(options);
  if (fault.empty()) return options;
  std::cerr << "ptxd: " << fault << '\n';
  return kWrongUsage;
}

}  // namespace ptxd::server
