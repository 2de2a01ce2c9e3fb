// ptxctl's commands that prepare for a run: warm, export, explain and doctor.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <future>
#include <iterator>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "client/fatbin/samples.h"
#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using fatbin::Compression;
using fatbin::MakeElf;
using fatbin::MakeFatbin;
using nlohmann::json;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Files : public testing::Test {
 protected:
  std::string Save(const std::string& name, std::string_view bytes) {
    fs::create_directories((files_.path() / name).parent_path());
    WriteFile(files_ / name, bytes);
    return files_ / name;
  }

  TempDir files_;
  CacheFolder cache_;
};

class ScriptedWarming : public Files {
 protected:
  Outcome Run(const std::vector<std::string>& words) {
    return Ptxctl(words, cache_.environment(daemon_->address()));
  }
  // Compiling it adds its name to the log.
  std::string Kernel(const std::string& name) const {
    return "kernel " + name + " log=" + files_ / "log\n";
  }
  std::string TakeLog() {
    const std::string log = fs::exists(files_ / "log") ? ReadFile(files_ / "log") : "";
    fs::remove(files_ / "log");
    return log;
  }
  std::vector<std::string> TakeNames() {
    std::istringstream log(TakeLog());
    return {std::istream_iterator<std::string>(log), {}};
  }

  ScriptedDaemon daemon_;
};

TEST_F(ScriptedWarming, AnImagesRootGivesEveryKindOfFileAndNothingOutsideIt) {
  const auto fatbin = [&](const char* name, Compression how = Compression::kNone) {
    return MakeFatbin({{Kernel("old"), 52}, {Kernel(name), 80, how}, {Kernel("new"), 90}});
  };
  const auto elf = [](const std::string& fatbins) { return MakeElf({{".nv_fatbin", fatbins}}); };
  Save("root/usr/lib/libk.so.1",
       elf(fatbin("so1", Compression::kZstd) + fatbin("so2", Compression::kLz4)));
  Save("root/usr/lib/libk.a", fatbin::MakeArchive({{"k.o", elf(fatbin("member"))}}));
  Save("root/opt/k.fatbin", fatbin("fatbin"));
  Save("root/opt/k.ptx", Kernel("text") + "kernel x bad");
  Save("root/opt/blob", Kernel("linked"));
  Save("root/opt/cubins", elf(MakeFatbin({{.payload = fatbin::MakeCubin(), .cubin = true}})));
  Save("root/opt/cut", fatbin("cut").substr(0, 100));
  Save("root/bin/sh", MakeElf({{".text", "code"}}));
  Save("root/etc/passwd", Kernel("passwd"));
  mkfifo((files_ / "root/opt/pipe.ptx").c_str(), 0600);
  fs::create_symlink("blob", files_ / "root/opt/linked.ptx");
  fs::create_symlink("libk.so.1", files_ / "root/usr/lib/libk.so");
  fs::create_hard_link(files_ / "root/opt/k.fatbin", files_ / "root/opt/same");
  fs::create_symlink(Save("root2/k.ptx", Kernel("outside")), files_ / "root/absolute.ptx");
  fs::create_symlink("../root2/k.ptx", files_ / "root/relative.ptx");
  fs::create_symlink(Save("root2/k.so", elf(fatbin("outside"))), files_ / "root/k.so");
  fs::create_directory_symlink("../root2", files_ / "root/folder");

  const Outcome outcome = Run({"warm", files_ / "root", "--target", "gfx90a"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(TakeNames(),
              testing::UnorderedElementsAre("so1", "so2", "member", "fatbin", "text", "linked"));
  EXPECT_THAT(outcome.err, HasSubstr("Rebuild with PTX"));
  EXPECT_EQ(outcome.out,
            "8 modules, 1 target, 7 kernels: 6 compiled, 0 cached, 1 failed; 2 files refused\n"
            "kernels  files  cause\n"
            "      1      -  bad\n"
            "      -      1  cubins only\n"
            "      -      1  damaged binary\n");

  Environment newer = cache_.environment(daemon_->address());
  newer["PTXD_COMPUTE_CAPABILITY"] = "9.0";
  EXPECT_EQ(Ptxctl({"warm", files_ / "root/usr/lib/libk.a", "--target", "gfx90a"}, newer).status,
            0);
  EXPECT_EQ(TakeLog(), "new ");
  EXPECT_THAT(Run({"warm", files_ / "root/bin/sh", "--target", "gfx90a"}).out,
              EndsWith("no PTX\n"));
  EXPECT_EQ(Run({"translate", files_ / "root/opt/k.fatbin", "--target", "gfx90a", "-o", "-"}).out,
            "link:<fatbin gfx90a 0>");
  EXPECT_THAT(
      Run({"translate", files_ / "root/usr/lib/libk.so", "--target", "gfx90a", "-o", "-"}).err,
      HasSubstr("holds 2 modules"));
}

TEST_F(ScriptedWarming, GoesOnWhereAKilledDaemonStopped) {
  const std::string gate = files_ / "gate";
  const std::string file =
      Save("k.ptx", Kernel("a weight=3") + Kernel("b weight=2 gate=" + gate) + Kernel("c"));
  const std::vector<std::string> words = {"warm", file, "--target", "gfx90a", "--json"};
  auto first = std::async(std::launch::async, [&] { return Run(words).status; });
  EXPECT_TRUE(Eventually([&] { return fs::exists(gate + ".reached"); }));
  daemon_->Stop(SIGKILL);
  EXPECT_EQ(first.get(), 3);
  WriteFile(gate, "");
  daemon_->Start();
  EXPECT_EQ(json::parse(Run(words).out).at("cached"), 1);
  EXPECT_EQ(TakeLog(), "a b b c ");
}

TEST_F(ScriptedWarming, FromCacheRebuildsWhatIsInUseMostUsedFirst) {
  const auto use = [&](const std::string& file, const char* kernel, int times) {
    const ModulePtr module =
        MakeModule(MakeClient(daemon_->address(), cache_, {{"PTXD_CACHE_MAX_AGE", "0"}}), file);
    for (int i = 0; i < times; ++i) {
      Translate(module, {.target = "gfx90a", .kernels = &kernel, .kernel_count = 1});
    }
  };
  const std::string pair = Kernel("often weight=2") + Kernel("also") + Kernel("never");
  Run({"warm", Save("warmed.ptx", Kernel("warmed")), "--target", "gfx90a"});
  use(Kernel("once"), "once", 1);
  // What was only ever refused is not in use.
  use(pair, "misspelled", 3);
  use("syntax-error", "any", 1);
  Run({"warm", Save("bad.ptx", "syntax-error"), "--target", "gfx90a"});
  use(pair, "often", 2);
  use(Kernel("thrice"), "thrice", 3);
  daemon_.Upgrade("second");
  use(pair, "also", 2);
  daemon_.Upgrade("third");
  TakeLog();

  const std::vector<std::string> words = {"warm", "--from-cache", "--target", "gfx1100"};
  EXPECT_EQ(Run(words).out, "4 modules, 1 target, 5 kernels: 5 compiled, 0 cached, 0 failed\n");
  EXPECT_EQ(TakeLog(), "often also thrice once warmed ");
  EXPECT_THAT(Run(words).out, HasSubstr("0 compiled, 5 cached"));

  daemon_->Stop();
  fs::remove_all(daemon_->data_dir() + "/rocksdb");
  daemon_->Start();
  EXPECT_THAT(Run(words).out, EndsWith("0 failed; 4 modules no longer stored\n"));
  daemon_->Stop();
  fs::resize_file(daemon_->data_dir() + "/usage", 100);
  daemon_->Start();
  EXPECT_THAT(Run(words).out, testing::StartsWith("0 modules"));
}

TEST_F(ScriptedWarming, ASmallCacheKeepsTheSourcesInUseAndBoundsItsList) {
  ScriptedDaemon small({"--max-cache-size", "512KiB"});
  const ClientPtr client = MakeClient(small->address(), cache_);
  const ModulePtr used = MakeModule(client, Kernel("used"));
  for (int i = 0; i < 100; ++i) {
    Translate(used);
    Translate(MakeModule(client, "kernel k" + std::to_string(i) + " size=5000"));
  }
  small.Upgrade("later");
  EXPECT_LE(fs::file_size(small->data_dir() + "/usage"), (512 << 10) / 64);
  TakeLog();
  const Outcome outcome = Ptxctl({"warm", "--from-cache", "--target", "gfx942", "--json"},
                                 cache_.environment(small->address()));
  EXPECT_GT(json::parse(outcome.out).at("evicted"), 0);
  EXPECT_EQ(TakeLog(), "used ");
}

TEST_F(ScriptedWarming, WarmFailsForWhatIsNotKeptAndExportNeedsNothingKept) {
  ScriptedDaemon small({"--max-cache-size", "512KiB"});
  const auto run = [&](std::vector<std::string> words) {
    words.insert(words.end(), {"--target", "gfx90a"});
    return Ptxctl(words, cache_.environment(small->address()));
  };
  for (int i = 0; i < 60; ++i) {
    const std::string name = "k" + std::to_string(i);
    Save("many/" + name + ".ptx", "kernel " + name + " size=10000");
  }
  // Each fits, and all do not.
  EXPECT_EQ(run({"warm", files_ / "many/k0.ptx"}).status, 0);
  const Outcome many = run({"warm", files_ / "many", "--json"});
  EXPECT_EQ(many.status, 1);
  EXPECT_GT(json::parse(many.out).at("not_kept"), 10);

  const std::string huge = Save("huge.ptx", "kernel huge size=600000");
  const Outcome one = run({"warm", huge});
  EXPECT_EQ(one.status, 1);
  EXPECT_THAT(one.out, HasSubstr("1 compiled, 0 cached, 0 failed; 1 module not kept\n"));
  EXPECT_EQ(run({"export", huge, "-o", files_ / "bundle"}).status, 0);
  EXPECT_GT(fs::file_size(files_ / "bundle"), 600000U);
}

TEST_F(ScriptedWarming, AListAndItsSourcesWorkAfterAnEditorHasSavedThem) {
  const std::string list = files_ / "used";
  const ClientPtr recorder = MakeClient(daemon_->address(), cache_, {{"PTXD_RECORD", list}});
  const char* kernels[] = {"a", "b"};
  // The scripted worker's output is no code object, but the request is recorded.
  Translate(MakeModule(recorder, Kernel("a") + Kernel("b")),
            {.target = "gfx90a", .kernels = kernels, .kernel_count = 2});
  const std::string source = fs::directory_iterator(list + ".sources")->path();
  for (const std::string& file : {list, source}) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char c : ReadFile(file)) saved += c == '\n' ? "\r\n" : std::string{c};
    WriteFile(file, saved.substr(0, saved.size() - 2));
  }
  ScriptedDaemon other;
  const Outcome outcome =
      Ptxctl({"warm", list, "--target", "gfx942"}, cache_.environment(other->address()));
  EXPECT_THAT(outcome.out, HasSubstr("2 compiled, 0 cached, 0 failed\n")) << outcome.err;
}

TEST_F(ScriptedWarming, ExplainNamesThePartOfTheKeyThatDiffers) {
  const std::string file = Save("k.ptx", Kernel("a") + Kernel("b") + "kernel c bad");
  const auto explain = [&](const char* target, std::vector<std::string> more = {}) {
    more.insert(more.begin(), {"explain", file, "--target", target});
    return Run(more).out;
  };
  Run({"warm", Save("other.ptx", Kernel("a")), "--target", "gfx90a"});
  EXPECT_THAT(explain("gfx90a"),
              AllOf(HasSubstr("k.ptx for gfx90a: miss\n"), HasSubstr("  a: cached\n"),
                    HasSubstr("  b: the content differs"), HasSubstr("  c: cannot be")));
  EXPECT_THAT(explain("gfx90a:xnack-", {"--kernel", "a"}), EndsWith(": hit\n  a: cached\n"));
  EXPECT_EQ(TakeLog(), "a ");
  Run({"warm", file, "--target", "gfx90a"});
  EXPECT_EQ(json::parse(explain("gfx90a", {"--json"})).at("hit"), true);
  EXPECT_THAT(explain("gfx1100"), EndsWith("a, b: the target differs (stored: gfx90a)\n"));
  EXPECT_THAT(explain("gfx90a", {"--wave-mode", "sparse"}),
              EndsWith("a, b: the wave mode differs (stored: auto)\n"));
  daemon_.Upgrade("later");
  EXPECT_THAT(explain("gfx90a"), EndsWith("a, b: the toolchain differs (stored: fake)\n"));
  const json both = json::parse(explain("gfx942", {"--kernel", "b", "--json"}));
  EXPECT_EQ(both.at("/modules/0/kernels/0/differs"_json_pointer),
            json({{"target", "gfx90a"}, {"toolchain", "fake"}}));
  EXPECT_EQ(Run({"explain", Save("bad.ptx", "syntax-error"), "--target", "gfx90a"}).status, 1);
}

TEST_F(ScriptedWarming, DoctorSaysWhatIsWrong) {
  Environment environment = cache_.environment(daemon_->address());
  environment["PTXD_HIP_LIBRARY"] = TreePath("lib/test-gpu/libamdhip64.so.6");
  environment["PTXD_TEST_GPU"] = "gfx90a,gfx1100";
  const Outcome well = Ptxctl({"doctor"}, environment);
  EXPECT_EQ(well.status, 0);
  EXPECT_THAT(well.out, testing::MatchesRegex("HIP +ok .*GPU +ok .*gfx90a.*GPU +ok .*gfx1100.*"
                                              "server +ok .*toolchain fake.cache +ok .*"));
  environment["PTXD_HIP_LIBRARY"] = files_ / "absent.so";
  environment["PTXD_CACHE_DIR"] = Save("file", "");
  environment["PTXD_BUNDLE"] = files_ / "file";
  const Outcome ill = Ptxctl({"doctor"}, environment);
  EXPECT_EQ(ill.status, 1);
  EXPECT_THAT(ill.out,
              testing::MatchesRegex("HIP +failed .*absent.so.*bundle +failed .*not a bundle.*"
                                    "cache +warning .*Not a directory."));
  daemon_->Stop();
  const Outcome down = Ptxctl({"doctor", "--json"}, environment);
  EXPECT_EQ(down.status, 3);
  EXPECT_THAT(json::parse(down.out).at("checks").at(3).dump(),
              AllOf(HasSubstr("failed"), HasSubstr(daemon_->address())));
}

// With the real translator, the shim and the test GPU.
class RealWarming : public Files {
 protected:
  Outcome RunSaxpy(const std::string& file, const char* gpu, Environment environment) {
    environment.insert({{"LD_LIBRARY_PATH", TreePath("lib/shim")},
                        {"PTXD_HIP_LIBRARY", TreePath("lib/test-gpu/libamdhip64.so.6")},
                        {"PTXD_TEST_GPU", gpu},
                        {"PTXD_COMPILE_AHEAD", "0"}});
    Outcome outcome = RunProgram({"examples/saxpy", file}, environment);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }
  json Report(std::vector<std::string> words) {
    words.emplace_back("--json");
    const Outcome outcome = Ptxctl(words, daemon_.client_environment());
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return json::parse(outcome.out);
  }
  void ExpectBundleServes(const std::string& file, const char* gpu) {
    Environment environment = cache_.environment();
    environment["PTXD_BUNDLE"] = files_ / "bundle";
    EXPECT_EQ(RunSaxpy(file, gpu, environment).err, "");
    EXPECT_FALSE(fs::exists(cache_.path()));
  }

  Daemon daemon_;
};

TEST_F(RealWarming, WhatWasWarmedOrExportedLoadsThroughTheShimWithNoCompile) {
  const std::string fatbin =
      Save("k.fatbin", MakeFatbin({{ReadFile(kExample), 70, Compression::kZstd}}));
  const std::string padded = Save("padded.ptx", ReadFile(kExample) + "// padded" + '\0');
  EXPECT_EQ(Report({"warm", fatbin, padded, "--target", "gfx1100"}).at("kernels"), 4);
  const json before = Report({"stats"});
  for (const std::string& file : {fatbin, padded})
    RunSaxpy(file, "gfx1100", daemon_.client_environment());
  const json after = Report({"stats"});
  EXPECT_EQ(after.at("hits"), 2);
  EXPECT_EQ(after.at("entries"), before.at("entries"));

  EXPECT_EQ(Report({"export", fatbin, "--target", "gfx1100", "-o", files_ / "bundle"}).at("cached"),
            2);
  ExpectBundleServes(fatbin, "gfx1100");
}

TEST_F(RealWarming, ARecordedRunIsRebuiltElsewhereForAnotherGpu) {
  Environment environment = daemon_.client_environment();
  const std::string list = environment["PTXD_RECORD"] = files_ / "used";
  RunSaxpy(kExample, "gfx1100", environment);
  EXPECT_THAT(ReadFile(list), AllOf(HasSubstr(" saxpy\n"), Not(HasSubstr("sum"))));

  daemon_.Stop();
  fs::remove_all(daemon_.data_dir());
  daemon_.Start();
  EXPECT_EQ(Report({"warm", list, "--target", "gfx942"}).at("compiled"), 1);
  fs::remove_all(list + ".sources");
  EXPECT_EQ(Report({"export", list, "--target", "gfx942", "-o", files_ / "bundle"}).at("cached"),
            1);
  EXPECT_EQ(Report({"stats"}).at("compiles"), 1);
  ExpectBundleServes(kExample, "gfx942");
}

}  // namespace
}  // namespace ptxd::test
