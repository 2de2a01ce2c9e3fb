// The commands that administer a daemon's cache.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <thread>
#include <vector>

#include "client/common/sha256.h"
#include "client/common/text.h"
#include "tests/client/fixtures.h"

namespace ptxd::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

class Node {
 public:
  explicit Node(const std::string& size = "10GiB")
      : daemon({"--allow-restore", "--max-cache-size", size}) {}

  Outcome Run(Words words) { return Ptxctl(std::move(words), daemon->client_environment()); }
  Json Report(Words words, int status = 0) {
    words.emplace_back("--json");
    const Outcome outcome = Run(words);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    return Json::parse(outcome.out);
  }
  // One field of each entry that `list` gives.
  Words List(const std::string& field, Words words = {}) {
    words.insert(words.begin(), "list");
    const Json report = Report(words);
    Words values;
    for (const Json& entry : report["entries"]) values.push_back(entry.value(field, ""));
    return values;
  }
  std::string Translate(const std::string& file, const std::string& target = "gfx90a") {
    const Outcome outcome = Run({"translate", file, "--target", target, "-o", "-"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
  int compiles() { return Report({"stats"})["compiles"]; }

  ScriptedDaemon daemon;
};

class AdminTest : public testing::Test {
 protected:
  std::string File(const std::string& name, const std::string& text) {
    WriteFile(files_ / name, text);
    return files_ / name;
  }

  TempDir files_;
  const std::string a_ = File("a.ptx", "kernel attn_fwd size=20000");
  const std::string b_ = File("b.ptx", "kernel gemm size=30000");
  const std::string backup_ = files_ / "backup";
  Node node_{"2MiB"};
};

TEST_F(AdminTest, ListsAndInspectsWhatIsSelected) {
  EXPECT_EQ(node_.Report({"list"})["count"], 0);
  node_.Translate(a_);
  node_.Translate(b_, "gfx942");
  EXPECT_THAT(node_.List("kind", {a_}),
              UnorderedElementsAre("source", "manifest", "unit", "response"));
  EXPECT_EQ(node_.List("key", {files_.path()}).size(), 8);
  EXPECT_EQ(node_.Report({"list"})["bytes"], node_.Report({"stats"})["bytes"]);
  EXPECT_THAT(node_.List("kernel", {"--kind", "unit"}), ElementsAre("gemm", "attn_fwd"));
  EXPECT_THAT(node_.List("kernel", {"--kind", "unit", "--limit", "1"}), ElementsAre("gemm"));
  EXPECT_THAT(node_.List("kernel", {"--kernel", "*attn*"}), ElementsAre("attn_fwd"));
  EXPECT_THAT(node_.List("kernel", {"--kernel", "[f-h]em[l-n]"}), ElementsAre("gemm"));
  EXPECT_THAT(node_.List("key", {"--tenant", "red"}), IsEmpty());
  EXPECT_THAT(node_.List("kind", {"--target", "gfx942:xnack-"}), ElementsAre("response", "unit"));
  const std::string digest = client::ToHex(client::Sha256(ReadFile(b_)));
  EXPECT_EQ(node_.List("source", {"--source", digest.substr(0, 7)}), Words(4, digest));
  EXPECT_THAT(node_.List("key", {"--unused-for", "1h"}), IsEmpty());
  EXPECT_EQ(node_.List("key", {"--unused-for", "0s"}).size(), 8);

  const std::string key = node_.List("key", {"--kernel", "attn_fwd"}).at(0);
  EXPECT_THAT(node_.Run({"list", a_}).out, AllOf(HasSubstr(key.substr(0, 12) + "  unit"),
                                                 HasSubstr("attn_fwd"), HasSubstr("4 entries")));
  const Json entry = node_.Report({"inspect", key.substr(0, 12)})["entries"].at(0);
  EXPECT_EQ(entry["key"], key);
  EXPECT_EQ(entry["fingerprint"], "fake");
  EXPECT_EQ(entry["sha256"], client::ToHex(client::Sha256(node_.Translate(a_).substr(5))));
  EXPECT_THAT(node_.Run({"inspect", key}).out, HasSubstr("target       gfx90a\n"));
  EXPECT_EQ(node_.Run({"inspect", std::string(64, 'A')}).status, 1);

  node_.daemon.Upgrade("later");
  node_.Translate(a_);
  EXPECT_EQ(node_.List("fingerprint", {"--stale"}), Words(6, "fake"));
  EXPECT_EQ(node_.List("fingerprint", {"--fingerprint", "lat"}), Words(3, "later"));
}

TEST_F(AdminTest, KernelNamesStayText) {
  node_.Translate(File("c.ptx",
                       "kernel a\x1b[2J\xc2\x9b"
                       "2J"));
  const std::string key = node_.List("key", {"--kind", "unit"}).at(0);
  for (const Words& words : {Words{"list"}, Words{"list", "--json"}, Words{"inspect", key}}) {
    EXPECT_THAT(node_.Run(words).out,
                AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b")), Not(HasSubstr("\x9b"))));
  }
}

TEST_F(AdminTest, AMistakeChangesNothing) {
  node_.Translate(a_);
  for (const Words& words : std::vector<Words>{{"evict"},
                                               {"pin"},
                                               {"inspect"},
                                               {"evict", ""},
                                               {"evict", "abc"},
                                               {"evict", "--source", "xyzxyzxyz"},
                                               {"evict", "--source", ","},
                                               {"evict", "--kernel", ""},
                                               {"evict", "--kind", "all"},
                                               {"evict", "--target", "gfx1"},
                                               {"evict", "--unused-for", "7"},
                                               {"evict", "--unused-for", "-1d"},
                                               {"evict", "--all", "--server", "unix:/a,unix:/b"}}) {
    EXPECT_EQ(node_.Run(words).status, 2) << client::Join(words, " ");
  }
  fs::create_directory(files_ / "empty");
  for (const std::string& path : {files_ / "absent.ptx", files_ / "empty"}) {
    const Outcome outcome = node_.Run({"evict", path, "--kind", "unit"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(path));
  }
  const Outcome unshared = node_.Run({"evict", "--all", "--shared"});
  EXPECT_EQ(unshared.status, 1);
  EXPECT_THAT(unshared.err, HasSubstr("no shared tier"));
  EXPECT_EQ(node_.List("key").size(), 4);
  EXPECT_EQ(node_.Run({"list", "--server", "unix:" + files_ / "nobody"}).status, 3);
}

TEST_F(AdminTest, APinnedFileOutlivesEvictionAndAKill) {
  const std::string object = node_.Translate(a_);
  node_.Translate(a_, "gfx942");
  EXPECT_EQ(node_.Report({"pin", a_, "--target", "gfx90a"})["pinned"], 4);
  EXPECT_THAT(node_.List("kind", {"--pinned"}),
              UnorderedElementsAre("source", "manifest", "unit", "response"));
  EXPECT_THAT(node_.Report({"pin", b_}, 1)["unmatched"], ElementsAre(b_));
  node_.daemon->Stop(SIGKILL);
  node_.daemon->Start();

  for (int i = 0; i < 4; ++i) {
    node_.Translate(File("large.ptx", "kernel k" + std::to_string(i) + " size=400000"));
  }
  EXPECT_THAT(node_.List("key", {"--target", "gfx942"}), IsEmpty());
  const Outcome refusal = node_.Run({"pin", files_ / "large.ptx"});
  EXPECT_EQ(refusal.status, 1);
  EXPECT_THAT(refusal.err, HasSubstr("a quarter of the cache"));
  EXPECT_THAT(node_.Run({"evict", "--all"}).out, HasSubstr("The others are pinned"));
  EXPECT_EQ(node_.List("key").size(), 4);
  const int compiles = node_.compiles();
  EXPECT_TRUE(node_.Translate(a_) == object);
  EXPECT_EQ(node_.compiles(), compiles);

  EXPECT_EQ(node_.Report({"unpin", a_})["unpinned"], 4);
  EXPECT_EQ(node_.Report({"evict", a_})["evicted"], 4);
  node_.daemon->Stop(SIGKILL);
  node_.daemon->Start();
  EXPECT_THAT(node_.List("key"), IsEmpty());
  EXPECT_TRUE(node_.Translate(a_) == object);
  EXPECT_EQ(node_.compiles(), 1);
}

TEST_F(AdminTest, VerifyFindsDamageOnDiskThatMemoryHides) {
  const std::string object = node_.Translate(a_);
  node_.daemon->Stop();
  node_.daemon->Start();
  node_.Translate(a_);
  EXPECT_EQ(node_.Report({"verify"})["sound"], 4);
  fs::path blob;
  for (const auto& file : fs::recursive_directory_iterator(node_.daemon->data_dir())) {
    if (file.path().extension() == ".blob") blob = file;
  }
  std::string bytes = ReadFile(blob);
  bytes[bytes.find("link:") + 100] ^= 1;
  WriteFile(blob, bytes);
  Json report = node_.Report({"verify"}, 1);
  EXPECT_EQ(report["damaged"], 1);
  EXPECT_EQ(report["dropped"].at(0)["kind"], "response");
  EXPECT_EQ(report["rebuilt"], false);

  bytes[0] ^= 1;
  WriteFile(blob, bytes);
  report = node_.Report({"verify"}, 1);
  EXPECT_EQ(report["rebuilt"], true);
  EXPECT_EQ(report["sound"], 3);
  EXPECT_TRUE(node_.Translate(a_) == object);
  EXPECT_THAT(node_.Run({"verify"}).out, HasSubstr("4 entries sound"));
}

TEST_F(AdminTest, ARestoredBackupHasTheEntriesPinsOrderAndUsage) {
  const std::string object = node_.Translate(a_);
  node_.Translate(b_);
  node_.Report({"pin", a_});
  const Words order = node_.List("key");
  const Json report = node_.Report({"backup", backup_});
  EXPECT_EQ(report["entries"], 8);
  EXPECT_EQ(report["bytes"], fs::file_size(backup_));
  EXPECT_EQ(node_.List("key"), order);

  Node other;
  EXPECT_EQ(other.Report({"restore", backup_, "--dry-run"})["entries"], 8);
  EXPECT_THAT(other.List("key"), IsEmpty());
  EXPECT_EQ(other.Report({"restore", backup_})["restored"], 8);
  EXPECT_EQ(other.List("key"), order);
  EXPECT_EQ(other.List("key", {"--pinned"}), node_.List("key", {a_}));
  EXPECT_EQ(other.Report({"restore", backup_})["present"], 8);
  EXPECT_EQ(other.Report({"warm", "--from-cache", "--target", "gfx1100"})["compiled"], 2);
  EXPECT_TRUE(other.Translate(a_) == object);
  EXPECT_EQ(other.compiles(), 2);
}

TEST_F(AdminTest, CopiesAPartThroughAPipeWhileTheDaemonCompiles) {
  node_.Translate(a_);
  node_.Translate(b_, "gfx942");
  const std::jthread load([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      node_.Translate(File("load.ptx", "kernel k" + std::to_string(i)));
    }
  });
  Node other;
  const Outcome outcome =
      RunProgram({"sh", "-c", R"("$0" backup -o - --target gfx942 | "$0" restore - --server "$1")",
                  TreePath("bin/ptxctl"), other.daemon->address()},
                 node_.daemon->client_environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(other.List("key").size(), 4);
  const Json warmed = other.Report({"warm", "--from-cache", "--target", "gfx942"});
  EXPECT_EQ(warmed["cached"], 1);
  EXPECT_EQ(warmed["kernels"], 1);
}

TEST_F(AdminTest, RestoreNamesWhatIsWrong) {
  node_.Translate(a_);
  node_.Report({"backup", backup_});
  const std::string sound = ReadFile(backup_);
  std::string changed = sound;
  changed[changed.find("link:") + 100] ^= 1;
  Node other;
  for (const auto& [bytes, cause] : {std::pair<std::string, const char*>{changed, "is damaged"},
                                     {sound.substr(0, sound.find("link:")), "cut short"},
                                     {"", "is empty"},
                                     {ReadFile(a_), "does not start as a backup"}}) {
    const Outcome outcome = other.Run({"restore", File("bad", bytes)});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(files_ / "bad"), HasSubstr(cause)));
  }
  EXPECT_THAT(other.List("kind"), Each(Not("response")));
  EXPECT_THAT(other.Run({"restore", files_.path()}).err, HasSubstr("Is a directory"));
}

TEST_F(AdminTest, RestoreSaysWhatASmallerCacheCannotHold) {
  node_.Translate(File("pinned.ptx", "kernel k size=40000"));
  node_.Report({"pin", "--all"});
  node_.Translate(File("large.ptx", "kernel k size=200000"));
  node_.Report({"backup", backup_});
  const Json report = Node("256KiB").Report({"restore", backup_}, 1);
  EXPECT_EQ(report["too_large"], 2);
  EXPECT_EQ(report["not_pinned"], 1);
}

TEST_F(AdminTest, RestoreFailsIfLaterEntriesEvictEarlierOnes) {
  for (int i = 0; i < 8; ++i) {
    node_.Translate(File("k.ptx", "kernel k" + std::to_string(i) + " size=40000"));
  }
  node_.Report({"backup", backup_});
  Node small("512KiB");
  const Json report = small.Report({"restore", backup_}, 1);
  EXPECT_EQ(report["too_large"], 0);
  EXPECT_EQ(report["not_kept"], 32 - small.List("key").size());
}

TEST_F(AdminTest, ABackupKeepsTheModeOfTheLastButIsNeverOpenToAll) {
  node_.Report({"backup", backup_});
  EXPECT_EQ(fs::status(backup_).permissions(), fs::perms(0600));
  fs::permissions(backup_, fs::perms(0644));
  node_.Report({"backup", backup_});
  EXPECT_EQ(fs::status(backup_).permissions(), fs::perms(0640));
}

TEST_F(AdminTest, AFailedBackupLeavesTheEarlierOne) {
  node_.Translate(a_);
  fs::create_directory(files_ / "backups");
  const std::string file = File("backups/latest", "earlier");
  const Outcome outcome = RunProgram(
      {"sh", "-c", R"(ulimit -f 8 && exec "$0" backup "$1")", TreePath("bin/ptxctl"), file},
      node_.daemon->client_environment());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("File too large"));
  EXPECT_EQ(ReadFile(file), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator(files_ / "backups"), {}), 1);
}

// The fixture is never made again: it stands for the backups that users have.
TEST_F(AdminTest, RestoresFormat1) {
  EXPECT_EQ(node_.Report({"restore", "tests/client/testdata/format1.backup"})["restored"], 4);
  EXPECT_THAT(node_.List("kernel", {"--pinned", "--kind", "unit"}), ElementsAre("kept"));
  EXPECT_EQ(node_.Report({"warm", "--from-cache", "--target", "gfx1100"})["compiled"], 1);
}

}  // namespace
}  // namespace ptxd::test
