// ptxctl, as a user runs it.

#include <arpa/inet.h>
#include <elf.h>
#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "client/common/posix.h"
#include "tests/client/fixtures.h"
#include "tests/support/daemon.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class PtxctlTest : public testing::Test {
 protected:
  Outcome Run(const std::vector<std::string>& words) {
    return Ptxctl(words, daemon_.client_environment());
  }
  Outcome Translate(const std::string& file, std::vector<std::string> more = {}) {
    more.insert(more.begin(), "translate");
    more.insert(more.end(), {file, "--target", "gfx90a", "-o", output_});
    return Run(more);
  }
  std::string Save(const std::string& name, std::string_view text) {
    const fs::path path = folder_.path() / "in" / name;
    fs::create_directories(path.parent_path());
    WriteFile(path, text);
    return path;
  }
  // Five kernels, of which two fail, and one file that is refused.
  std::string SaveMixedFolder() {
    Save("a.ptx", kBadSyntax);
    Save("b.ptx", kPartlyRefused);
    Save("below/\xff c.PTX", ReadFile(kExample));
    Save("notes.txt", "not PTX");
    fs::create_directory_symlink(".", folder_ / "in/loop");
    return folder_ / "in";
  }

  Daemon daemon_;
  TempDir folder_;
  const std::string output_ = folder_ / "out";
};

TEST_F(PtxctlTest, TranslateMissesThenHitsAndStatsCountsBoth) {
  EXPECT_THAT(Translate(kExample).err, AllOf(HasSubstr("2 kernels"), HasSubstr("cache miss")));
  const std::string first = ReadFile(output_);
  EXPECT_THAT(first, StartsWith("\177ELF"));
  const Outcome second =
      RunProgram({"/bin/sh", "-c", R"(cat "$1" | "$0" translate - --target gfx90a:xnack- -o -)",
                  TreePath("bin/ptxctl"), kExample},
                 daemon_.client_environment());
  EXPECT_EQ(second.status, 0);
  EXPECT_THAT(second.err, HasSubstr("cache hit"));
  EXPECT_TRUE(second.out == first);

  const json stats = json::parse(Run({"stats", "--json"}).out);
  EXPECT_EQ(stats.at("hits"), 1);
  EXPECT_EQ(stats.at("misses"), 1);
  EXPECT_EQ(stats.at("compiles"), 2);
  EXPECT_GT(stats.at("entries"), 0);
  EXPECT_GT(stats.at("bytes"), 0);
}

TEST_F(PtxctlTest, TranslateFollowsItsFlags) {
  EXPECT_EQ(Translate(kExample, {"--emit", "llvm", "--kernel", "sum"}).status, 0);
  EXPECT_THAT(ReadFile(output_), AllOf(HasSubstr("define "), Not(HasSubstr("saxpy"))));
  EXPECT_EQ(Translate(kExample, {"--emit", "asm", "--kernel", "sum", "--kernel", "saxpy"}).status,
            0);
  const std::string paired = ReadFile(output_);
  EXPECT_THAT(paired, AllOf(HasSubstr("s_endpgm"), HasSubstr("saxpy")));
  EXPECT_EQ(Translate(kExample, {"--emit", "asm", "--wave-mode", "sparse"}).status, 0);
  EXPECT_TRUE(ReadFile(output_) != paired);
}

TEST_F(PtxctlTest, TranslateWritesTheKernelsThatWork) {
  const std::string file = Save("mixed.ptx", kPartlyRefused);
  const Outcome outcome = Translate(file);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(StartsWith(file + ":6:3: error: "), HasSubstr("(kernel 'fenced')\n"),
                    HasSubstr("(kernel 'both')\n"), HasSubstr("note: 1 of 3 kernels translated.")));
  EXPECT_THAT(ReadFile(output_), AllOf(HasSubstr("fine"), Not(HasSubstr("fenced"))));
}

TEST_F(PtxctlTest, RefusedInputLeavesTheOutputAlone) {
  WriteFile(output_, "earlier");
  const auto expect_refusal = [](const Outcome& outcome, const std::string& text) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(text));
  };
  expect_refusal(Translate(Save("bad.ptx", kBadSyntax)), "bad.ptx:4:27: error: ");
  expect_refusal(Translate(Save("nothing.ptx", "")), "empty");
  expect_refusal(Translate(Save("k.cu", "#include <cuda.h>\n__global__ void k() {}\n")),
                 "CUDA C++");
  std::string cubin = "\177ELF\2\1\1" + std::string(57, '\0');
  cubin[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_CUDA);
  expect_refusal(Translate(Save("k.bin", cubin)), "is a cubin");
  expect_refusal(Translate(folder_ / "absent.ptx"), "No such file");
  expect_refusal(Translate(folder_ / "in"), "Is a directory");
  expect_refusal(Translate(kExample, {"--kernel", "s\xff"}), "no kernel named");
  const std::string huge = Save("huge.ptx", "");
  fs::resize_file(huge, uint64_t{1} << 30);
  expect_refusal(Translate(huge), "512 MiB");
  EXPECT_EQ(ReadFile(output_), "earlier");
}

TEST_F(PtxctlTest, TheOutputIsReplacedWholeOrReportedUnwritable) {
  WriteFile(output_, "earlier");
  fs::create_hard_link(output_, folder_ / "reader");
  EXPECT_EQ(Translate(kExample).status, 0);
  EXPECT_EQ(ReadFile(folder_ / "reader"), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_.path()), {}), 2);
  for (const std::string& path : {folder_ / "absent/out", std::string("/dev/full")}) {
    const Outcome outcome = Run({"translate", kExample, "--target", "gfx90a", "-o", path});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write " + path));
  }
}

TEST_F(PtxctlTest, AReplacedOutputKeepsItsMode) {
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  for (const char* command : {"translate", "export"}) {
    WriteFile(output_, "old");
    fs::permissions(output_, mode);
    EXPECT_EQ(Run({command, kExample, "--target", "gfx90a", "-o", output_}).status, 0);
    EXPECT_NE(ReadFile(output_), "old");
    EXPECT_EQ(fs::status(output_).permissions(), mode) << command;
  }
}

TEST_F(PtxctlTest, PeopleSeeKernelsDemangledAndProgramsDoNot) {
  const std::string file = Save("k.ptx", R"(.version 8.0
.target sm_90a
.address_size 64
.visible .entry _Z5scaleIfEvPT_() { wgmma.fence.sync.aligned; }
.visible .entry f() { ret; }
)");
  const std::string plain = "void scale<float>(float*)";
  EXPECT_THAT(Translate(file).err, HasSubstr("(kernel '" + plain + "')"));
  EXPECT_THAT(Run({"explain", file, "--target", "gfx90a"}).out,
              AllOf(HasSubstr("  " + plain + ": "), HasSubstr("  f: ")));
  const Outcome warmed = Run({"warm", file, "--target", "gfx90a", "--json"});
  EXPECT_THAT(warmed.err, HasSubstr(plain));
  EXPECT_EQ(json::parse(warmed.out)["causes"][0]["example"]["kernel"], "_Z5scaleIfEvPT_");
}

TEST_F(PtxctlTest, WarmGoesOnPastWhatFails) {
  const std::string folder = SaveMixedFolder();
  const std::vector<std::string> command = {
      "warm", "--target", "gfx90a,gfx1100,gfx90a:xnack-", folder, folder + "/b.ptx", "--json"};
  const Outcome cold = Run(command);
  EXPECT_EQ(cold.status, 1);
  EXPECT_THAT(cold.err, AllOf(HasSubstr("a.ptx:4:27: error: "), Not(HasSubstr("\r"))));
  const json report = json::parse(cold.out);
  EXPECT_EQ(report.at("files"), 3);
  EXPECT_EQ(report.at("kernels"), 10);
  EXPECT_EQ(report.at("compiled"), 6);
  EXPECT_EQ(report.at("cached"), 0);
  EXPECT_EQ(report.at("failed_kernels"), 4);
  EXPECT_EQ(report.at("failed"), 5);
  EXPECT_EQ(report.at("causes").at(0).at("kernels"), 4);
  EXPECT_EQ(json::parse(Run(command).out).at("cached"), 6);

  const Outcome fine = Run({"warm", kExample, "--target", "gfx1100"});
  EXPECT_EQ(fine.status, 0);
  EXPECT_EQ(fine.out, "1 file, 1 target, 2 kernels: 0 compiled, 2 cached, 0 failed\n");
  EXPECT_EQ(fine.err, "");
}

TEST_F(PtxctlTest, CheckAndTranslateAgreeOnTooMuchSharedMemory) {
  const std::string file = Save("big.ptx", R"(.version 8.0
.target sm_90a
.address_size 64
.visible .entry big() {
  .shared .u32 tile[16385];
  st.volatile.shared.u32 [tile], 1;
}
)");
  const Outcome checked = Run({"check", file, "--target", "gfx90a"});
  const Outcome translated = Translate(file);
  EXPECT_EQ(checked.status, 1);
  EXPECT_EQ(translated.status, 1);
  EXPECT_THAT(translated.err, HasSubstr("65540 bytes"));
  EXPECT_THAT(checked.out, HasSubstr(translated.err));
}

TEST_F(PtxctlTest, WarmRefusesAFolderWithoutPtx) {
  const Outcome outcome = Run({"warm", folder_.path(), "--target", "gfx90a"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("no .ptx file"));
}

TEST_F(PtxctlTest, WarmDrawsABarOnATerminal) {
  const client::Fd terminal(posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_TRUE(terminal && unlockpt(terminal.get()) == 0);
  const Outcome outcome =
      RunProgram({"/bin/sh", "-c", R"("$0" warm "$1" --target gfx90a --json 2>"$2")",
                  TreePath("bin/ptxctl"), kExample, ptsname(terminal.get())},
                 daemon_.client_environment());
  EXPECT_EQ(json::parse(outcome.out).at("compiled"), 2);
  std::string screen;
  for (char byte = 0; read(terminal.get(), &byte, 1) == 1;) screen += byte;
  EXPECT_THAT(screen, AllOf(StartsWith("\r  0% [  "), HasSubstr("100% [##"),
                            HasSubstr("#] 1/1 file, 2 kernels, 0 s left"),
                            testing::EndsWith("\r" + std::string(79, ' ') + "\r")));
}

TEST_F(PtxctlTest, CheckRanksCausesAndCompilesNothing) {
  const std::string folder = SaveMixedFolder();
  const Outcome outcome = Run({"check", folder, "--target", "gfx1100", "--json"});
  EXPECT_EQ(outcome.status, 1);
  const json report = json::parse(outcome.out);
  EXPECT_EQ(report.at("kernels"), 5);
  EXPECT_EQ(report.at("translatable"), 3);
  EXPECT_EQ(report.at("errors").at(0).at("file"), folder + "/a.ptx");
  EXPECT_EQ(report.at("modules").at(0).at("kernels").at(1).at("translatable"), false);
  const json& causes = report.at("causes");
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_THAT(causes[0].at("cause").get<std::string>(), HasSubstr("wgmma"));
  EXPECT_EQ(causes[0].at("kernels"), 2);
  EXPECT_EQ(causes[0].at("alone"), 1);
  EXPECT_EQ(causes[0].at("example").at("line"), 6);
  EXPECT_NE(causes[0].at("example").at("hint"), "");
  EXPECT_EQ(causes[1].at("alone"), 0);

  EXPECT_THAT(Run({"check", folder, "--target", "gfx1100"}).out,
              AllOf(HasSubstr("b.ptx: 1 of 3 kernels will translate\n  blocked: fenced by wgmma"),
                    HasSubstr("3 of 5 kernels will translate for gfx1100; 1 file refused\n")));
  EXPECT_EQ(Run({"check", kExample, "--target", "gfx1100"}).status, 0);
  EXPECT_EQ(json::parse(Run({"stats", "--json"}).out).at("compiles"), 0);
}

TEST(Ptxctl, WrongUsageStartsNothing) {
  const CacheFolder cache;
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "translate"},
      {{"frobnicate"}, "frobnicate"},
      {{"translate", kExample, "--target", "gfx90a"}, "--output"},
      {{"translate", kExample, "--target", "sm_80", "-o", "-"}, "gfx906 gfx908 gfx90a"},
      {{"translate", kExample, "--target", "gfx90a", "-o", "-", "--emit", "pdf"}, "hsaco"},
      {{"translate", kExample, "--target", "gfx90a", "-o", kExample}, "overwrite the input"},
      {{"warm", kExample, "--target", "gfx90a,gfx1"}, "unknown target 'gfx1'"},
      {{"warm", kExample, "--target", ""}, "--target"},
      {{"warm", kExample, "--target", ","}, "--target"},
      {{"warm", "--target", "gfx90a"}, "PATH or --from-cache"},
      {{"warm", kExample, "--from-cache", "--target", "gfx90a"}, "excludes"},
      {{"export", kExample, "--target", "gfx90a", "-o", kExample}, "overwrite an input"},
      {{"check", kExample}, "--target"},
      {{"stats", "--server", "no-port"}, "HOST:PORT"}};
  for (const auto& [words, text] : cases) {
    const Outcome outcome = Ptxctl(words, cache.environment());
    EXPECT_EQ(outcome.status, 2) << text;
    EXPECT_THAT(outcome.err, HasSubstr(text));
  }
  EXPECT_EQ(Ptxctl({"--help"}, cache.environment()).status, 0);
  EXPECT_FALSE(fs::exists(cache.path()));
}

TEST(Ptxctl, AnUnreachableServerIsNamed) {
  const client::Fd port(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(port.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(port.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string tcp = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  const TempDir folder;
  const auto expect = [](const std::string& server, const std::string& reason) {
    const Outcome outcome =
        Ptxctl({"warm", kExample, "--target", "gfx90a,gfx942"}, {{"PTXD_SERVER", server}});
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("at " + server + ": "), HasSubstr(reason)));
  };
  expect("unix:" + folder / "absent", "No such file");
  expect(tcp, "refused");
  ASSERT_EQ(listen(port.get(), 1), 0);
  expect(tcp, "no answer within 5 s");
}

}  // namespace
}  // namespace ptxd::test
