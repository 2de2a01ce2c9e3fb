// Settings, probes, metrics, the log and the status page.

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "server/testing/fixture.h"
#include "tests/support/http.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class OperationsTest : public DaemonFixture {
 protected:
  void StartWith(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--http", "127.0.0.1:0"});
    Start(flags);
  }

  HttpReply Get(const std::string& path) { return HttpGet(daemon_->http() + path); }
  double Metric(const std::string& sample) { return ReadMetric(daemon_->http(), sample); }

  const std::string config_ = files_ / "ptxd.toml";
};

TEST_F(OperationsTest, FlagsOutrankTheEnvironmentWhichOutranksTheFile) {
  WriteFile(config_,
            absl::StrCat(
                "\xEF\xBB\xBF# größe\r\nworkers = 3\r\nmax_cache_size\t= \"1MiB\"  # small\r\n",
                "http = \"127.0.0.1:0\"\r\ninsecure = false\r\ns3-bucket = \"\"\r\nworker-path = '",
                kFakeWorker, "'", std::string(1, '\0')));
  const auto workers = [&](const std::vector<std::string>& flags, Environment environment) {
    environment["PTXD_CONFIG"] = config_;
    daemon_.emplace(flags, kDaemonProgram, environment);
    EXPECT_EQ(Metric("ptxd_cache_limit_bytes"), 1 << 20);
    return Metric("ptxd_workers");
  };
  EXPECT_EQ(workers({}, {{"PTXD_WORKERS", ""}}), 3);
  EXPECT_EQ(workers({}, {{"PTXD_WORKERS", "4"}}), 4);
  EXPECT_EQ(workers({"--workers", "5"}, {{"PTXD_WORKERS", "4"}}), 5);
  EXPECT_EQ(workers({"--no-environment", "--config", config_}, {{"PTXD_WORKERS", "4"}}), 3);
}

TEST_F(OperationsTest, AWrongSettingIsNamedWithItsOrigin) {
  const auto refusal = [&](const std::string& text, const Environment& environment = {}) {
    WriteFile(config_, text);
    const Outcome outcome = RunProgram({kDaemonProgram, "--config", config_}, environment);
    EXPECT_EQ(outcome.status, 2);
    return outcome.err;
  };
  EXPECT_THAT(refusal("wokers = 3"), HasSubstr("ptxd.toml: 'wokers' is not a setting"));
  EXPECT_THAT(refusal("[tls]\ncert = 'x'"), HasSubstr("'tls.cert' is not a setting"));
  EXPECT_THAT(refusal("workers = 0"), HasSubstr("ptxd.toml: --workers"));
  EXPECT_THAT(refusal("workers = [1, 2]"), HasSubstr("takes one value"));
  EXPECT_THAT(refusal("", {{"PTXD_MAX_CACHE_SIZE", "lots"}}), HasSubstr("PTXD_MAX_CACHE_SIZE: "));
  EXPECT_THAT(refusal("", {{"PTXD_INSECURE", "perhaps"}}), HasSubstr("PTXD_INSECURE: "));
  EXPECT_THAT(
      refusal("data-dir = 'x'\nlisten = '0.0.0.0:0'\ninsecure = true\nworker-path = 'absent'",
              {{"PTXD_INSECURE", "0"}}),
      HasSubstr("--insecure"));
  EXPECT_THAT(refusal(""), HasSubstr("--data-dir is required"));
}

TEST_F(OperationsTest, ItIsUnreadyButAliveAndServingWhileItDrains) {
  StartWith({"--drain-delay", "600"});
  for (const char* path : {"/healthz", "/readyz", "/routez"}) EXPECT_EQ(Get(path).status, 200);
  daemon_->process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] { return Get("/readyz").status == 503; }));
  EXPECT_EQ(Get("/routez").status, 404);
  EXPECT_EQ(Get("/healthz").status, 200);
  EXPECT_EQ(Translate("kernel a")->data(), "link:<a gfx90a 0>");
  EXPECT_EQ(daemon_->Stop().status, 0);
}

TEST_F(OperationsTest, MetricsCountWhatHappened) {
  StartWith();
  Translate("kernel a weight=9900\nkernel b refuse\nkernel c bad");
  EXPECT_EQ(Metric("ptxd_saved_seconds_total"), 0);
  Translate("kernel a weight=9900\nkernel b refuse\nkernel c bad");
  Translate("kernel d crash");
  EXPECT_EQ(Metric("ptxd_hits_total"), 1);
  EXPECT_EQ(Metric("ptxd_misses_total"), 2);
  EXPECT_EQ(Metric("ptxd_compiles_total"), 2);
  EXPECT_EQ(Metric("ptxd_compile_seconds_count"), 2);
  EXPECT_EQ(Metric("ptxd_worker_deaths_total"), 1);
  EXPECT_EQ(Metric("ptxd_refused_kernels_total{cause=\"other\"}"), 2);
  EXPECT_EQ(Metric("ptxd_calls_total{method=\"Translate\",code=\"INTERNAL\"}"), 1);
  EXPECT_EQ(Metric("ptxd_cache_entries"), rpc_->Stats().entries());
  EXPECT_GT(Metric("ptxd_saved_seconds_total"), 0);
}

TEST_F(OperationsTest, CausesAreFewAndStayText) {
  StartWith();
  std::string script;
  for (int i = 0; i < 3; ++i) absl::StrAppend(&script, "kernel k", i, " bad cause=a\"}\\\tb\n");
  for (int i = 0; i < 1000; ++i)
    absl::StrAppend(&script, "kernel r", i, " bad cause=rare", i, "\n");
  Translate(script);
  EXPECT_EQ(Metric(R"(ptxd_refused_kernels_total{cause="a\"}\\?b"})"), 3);
  const std::vector<std::string> pieces = absl::StrSplit(Get("/metrics").body, "{cause=");
  EXPECT_EQ(pieces.size(), 51);
}

TEST_F(OperationsTest, ThePageShowsFailuresAsTextAndChangesNothing) {
  StartWith();
  Translate("kernel <script>alert(1)</script> crash");
  Translate("kernel a", {"<img src=x onerror='alert(1)'>"});
  Translate("kernel a");
  Translate("kernel a");
  const HttpReply page = Get("/");
  EXPECT_THAT(page.body, AllOf(HasSubstr("25.0%"), HasSubstr("the worker crashed"),
                               HasSubstr("&lt;script&gt;alert(1)&lt;/script&gt;"),
                               HasSubstr("&lt;img src=x onerror=&#39;"), Not(HasSubstr("<script")),
                               Not(HasSubstr("<img"))));
  EXPECT_THAT(page.headers, HasSubstr("default-src 'none'"));
  EXPECT_EQ(HttpGet(daemon_->http(), "DELETE").status, 405);
  EXPECT_EQ(Get("/other").status, 404);
}

TEST_F(OperationsTest, TheLogIsJsonAndARequestKeepsItsId) {
  StartWith();
  const auto id_of_failure = [&](const std::string& script, const std::string& kernel,
                                 const std::string& id) {
    grpc::ClientContext context;
    context.AddMetadata("x-request-id", id);
    rpc_->Translate(MakeRequest(rpc_->Upload(script), "gfx90a", {kernel}), &context);
    const auto trailer = context.GetServerTrailingMetadata().find("x-request-id");
    return trailer == context.GetServerTrailingMetadata().end()
               ? ""
               : std::string(trailer->second.data(), trailer->second.size());
  };
  const std::string forged = "x\n{\"level\":\"error\"}\x1b[2J";
  EXPECT_EQ(id_of_failure("kernel a crash", "a", "job-7"), "job-7");
  EXPECT_THAT(id_of_failure("kernel a crash", "a", "not \"plain\""),
              testing::MatchesRegex("[0-9a-f]{16}"));
  EXPECT_EQ(id_of_failure("kernel a", forged, "job-8"), "");

  std::multimap<std::string, std::string> seen;
  const std::string log = daemon_->Stop().err;
  for (const std::string_view line : absl::StrSplit(log, '\n', absl::SkipEmpty())) {
    const auto event = nlohmann::json::parse(line);
    EXPECT_NE(event.at("level"), "error");
    seen.emplace(event.value("request_id", ""),
                 absl::StrCat(event.value("message", ""), ":", event.value("kernel", "")));
  }
  EXPECT_THAT(seen,
              testing::IsSupersetOf(decltype(seen){
                  {"job-7", "not compiled:a"}, {"job-7", "call:a"}, {"job-8", "call:" + forged}}));
  EXPECT_THAT(log, Not(HasSubstr("\x1b")));
}

TEST_F(OperationsTest, ALogThatNobodyReadsStopsNoCall) {
  const std::string address = "unix:" + files_ / "socket";
  ASSERT_EQ(mkfifo((files_ / "log").c_str(), 0600), 0);
  Process daemon({"/bin/sh", "-c", R"(exec "$@" 2<>"$0")", files_ / "log", kDaemonProgram,
                  "--data-dir", files_ / "data", "--listen", address, "--worker-path", kFakeWorker,
                  "--log-level", "debug"});
  ASSERT_TRUE(Eventually([&] { return !daemon.out().empty(); }));
  rpc_.emplace(address);
  for (int i = 0; i < 1000; ++i) rpc_->Stats();
  EXPECT_EQ(Translate("kernel a")->data(), "link:<a gfx90a 0>");
  daemon.Signal(SIGTERM);
  EXPECT_EQ(daemon.Wait().status, 0);
}

}  // namespace
}  // namespace ptxd::test
