#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <filesystem>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "client/cache/caching_transport.h"
#include "client/cache/failover_transport.h"
#include "client/cache/record.h"
#include "client/cache/sample.h"
#include "client/common/sha256.h"
#include "client/common/text.h"
#include "proto/crc32c.h"
#include "tests/support/process.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Format, IsThatOfVersion1) {
  EXPECT_EQ(Crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(ToHex(Sha256(EncodeBundle(SampleEntries()))),
            "990352a35981c2b7ff6fd32d5f1641ede2ff50cb301267855a4956169dcf53b5")
      << "stored entries and bundles would be misread: give both a new version";
}

TEST(Format, KeysDifferExactlyWhereAnswersMay) {
  const auto key = [](const TranslateRequest& request) { return EntryKey("digest", request); };
  EXPECT_EQ(key({"gfx1100", {"b", "a", "b"}, 2}), key({"gfx1100", {"a", "b"}}));
  EXPECT_EQ(key({"gfx90a", {"a"}, 0, 2}), key({"gfx90a", {}, 0, 2}));
  const std::set<std::string> distinct = {key({}),
                                          key({"gfx90a"}),
                                          key({"gfx942"}),
                                          key({"gfx90a", {"a", "b"}}),
                                          key({"gfx90a", {"ab"}}),
                                          key({"gfx90a", {}, 1}),
                                          key({"gfx90a", {}, 0, 1}),
                                          key({"gfx90a", {}, 0, 0, 1}),
                                          EntryKey("other", {})};
  EXPECT_EQ(distinct.size(), 9U);
}

TEST(Bundle, GivesTheRightEntryOrNoneHoweverItIsDamaged) {
  const auto entries = SampleEntries();
  const std::string sound = EncodeBundle(entries);
  const auto count_right = [&](const std::string& bytes) {
    const Result<Bundle> bundle = Bundle::Parse(bytes);
    size_t right = 0;
    for (const auto& [key, entry] : entries) {
      const std::string read = bundle.ok() ? Reencode(key, bundle->Find(key).value_or("")) : "";
      EXPECT_TRUE(read.empty() || read == entry);
      right += !read.empty();
    }
    return right;
  };
  EXPECT_EQ(count_right(sound), entries.size());
  EXPECT_FALSE(Bundle::Parse(sound)->Find(std::string(kKeyBytes, '\xff')));
  for (size_t size = 0; size < sound.size(); ++size)
    EXPECT_EQ(count_right(sound.substr(0, size)), 0U);
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = sound;
    for (int flips = 1 + random() % 4; flips > 0; --flips)
      bytes[random() % bytes.size()] = random();
    EXPECT_EQ(count_right(bytes) == entries.size(), bytes == sound);
  }
  std::string later = sound;
  later[8] = 2;
  EXPECT_THAT(Bundle::Parse(later).error().message, HasSubstr("format 2"));
}

TEST(Bundle, ForgedOnesAreReadOrRefused) {
  const auto entries = SampleEntries();
  const std::string sound = EncodeBundle(entries);
  std::mt19937_64 random(1);
  constexpr int kRounds = 20000;
  int accepted = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes = sound;
    const uint64_t values[] = {0, random(), random() % bytes.size(), 0 - random() % 128};
    const size_t width = size_t{1} << random() % 4;
    std::memcpy(&bytes[random() % (bytes.size() - width)], &values[random() % 4], width);
    accepted += ReadForged(entries, bytes) > 0;
  }
  EXPECT_GT(accepted, kRounds / 10);
  EXPECT_LT(accepted, kRounds * 9 / 10);
}

// Answers with its fingerprint, and writes down what it is asked.
struct Script {
  std::string fingerprint = "one";
  std::optional<ErrorKind> failure;
  std::string calls;
};

class ScriptedDaemon : public Transport {
 public:
  explicit ScriptedDaemon(Script& script) : script_(script) {}

  Result<Manifest> GetManifest(const Source&) override {
    return Answer('m', Manifest{script_.fingerprint});
  }
  Result<Translation> Translate(const Source&, const TranslateRequest&) override {
    return Answer('t',
                  Translation{.fingerprint = script_.fingerprint, .data = script_.fingerprint});
  }
  Result<std::string> Revalidate(const Source&, const TranslateRequest&) override {
    return Answer('r', script_.fingerprint);
  }

 private:
  template <typename T>
  Result<T> Answer(char call, T value) {
    script_.calls += call;
    if (script_.failure) return Error{*script_.failure, script_.fingerprint + " failed"};
    return value;
  }

  Script& script_;
};

class TransportTest : public testing::Test {
 protected:
  // One process, which asks for each letter as a kernel. Gives the answers, then the daemon's
  // calls.
  std::string Run(std::string_view kernels) {
    auto failover = std::make_unique<FailoverTransport>(
        std::make_unique<ScriptedDaemon>(daemon_),
        has_spare_ ? std::make_unique<ScriptedDaemon>(spare_) : nullptr, pause_);
    CachingTransport transport(std::move(failover), settings_);
    testing::internal::CaptureStderr();
    std::string answers;
    for (const char kernel : kernels) {
      const auto result = transport.Translate(source_, {"gfx90a", {{kernel}}});
      answers += (result.ok() ? result->data : result.error().message) + " ";
    }
    warnings_ = testing::internal::GetCapturedStderr();
    return answers + std::exchange(daemon_.calls, "");
  }

  std::string Key(const char* kernel) const {
    return EntryKey(source_.digest, {"gfx90a", {kernel}});
  }
  std::string Path(const char* kernel) const { return folder_ / ("local/" + ToHex(Key(kernel))); }
  void SetAge(const char* kernel, std::chrono::seconds age) const {
    fs::last_write_time(Path(kernel), fs::file_time_type::clock::now() - age);
  }

  test::TempDir folder_;
  const Source source_{Sha256("text"), [] { return std::string_view("text"); }};
  Settings settings_{.servers = {"named:1"}, .cache_dir = folder_.path()};
  Script daemon_, spare_{"spare"};
  bool has_spare_ = false;
  std::chrono::seconds pause_ = 1h;
  std::string warnings_;
};

TEST_F(TransportTest, AnOldEntryIsCheckedAndThenYoungAgain) {
  EXPECT_EQ(Run("aa"), "one one t");
  SetAge("a", 50min);
  EXPECT_EQ(Run("a"), "one ");
  for (const auto age : {2h, -2h}) {
    SetAge("a", age);
    EXPECT_EQ(Run("aa"), "one one r");
  }
  EXPECT_EQ(warnings_, "");
}

TEST_F(TransportTest, AnUpgradeReplacesOldEntriesAndYoungOnesOnceItIsKnown) {
  Run("abc");
  daemon_.fingerprint = "two";
  SetAge("a", 2h);
  EXPECT_EQ(Run("bab"), "one two two rtrt");
  EXPECT_EQ(Run("dc"), "two two trt");
  EXPECT_EQ(Run("abcd"), "two two two two ");
}

TEST_F(TransportTest, AStaleEntryIsServedOnlyWhileNoDaemonAnswers) {
  Run("abc");
  settings_.max_age = 0s;
  daemon_.failure = ErrorKind::kUnavailable;
  EXPECT_EQ(Run("abcd"), "one one one one failed rt");
  EXPECT_EQ(warnings_, "ptxd: warning: one failed. Using the code that is cached here\n");
  pause_ = 0s;
  EXPECT_EQ(Run("ab"), "one one rr");
  daemon_.failure = ErrorKind::kInternal;
  EXPECT_EQ(Run("a"), "one failed rt");
}

TEST_F(TransportTest, TheSpareStandsInUntilTheDaemonIsBack) {
  has_spare_ = true;
  Run("a");
  daemon_.failure = ErrorKind::kUnavailable;
  EXPECT_EQ(Run("bca"), "spare spare one t");
  EXPECT_THAT(warnings_, HasSubstr("one failed. Using the private daemon"));
  spare_.failure = ErrorKind::kUnavailable;
  EXPECT_EQ(Run("de"), "one failed; spare failed one failed tt");
  daemon_.failure.reset();
  SetAge("b", 2h);
  EXPECT_EQ(Run("b"), "one rt");
}

TEST_F(TransportTest, ADamagedEntryIsFetchedAgain) {
  Run("abc");
  test::WriteFile(Path("a"), test::ReadFile(Path("a")).replace(0, 1, "O"));
  fs::resize_file(Path("b"), 5);
  fs::copy_file(Path("c"), Path("d"));
  EXPECT_EQ(Run("abd"), "one one one ttt");
  EXPECT_EQ(Run("abd"), "one one one ");
}

TEST_F(TransportTest, ACacheThatIsFullOrUnwritableIsOneWarning) {
  daemon_.fingerprint.assign(600, 'x');
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string answers = Run("aa");
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(answers, testing::EndsWith("x tt"));
  EXPECT_THAT(warnings_, testing::MatchesRegex("ptxd: warning: cannot write to the local[^\n]*\n"));

  test::WriteFile(settings_.cache_dir = folder_ / "file", "");
  EXPECT_THAT(Run("aa"), testing::EndsWith("x tt"));
  EXPECT_THAT(warnings_, HasSubstr("Not a directory"));
  settings_.cache_size = 0;
  EXPECT_THAT(Run("aa"), testing::EndsWith("x tt"));
  EXPECT_EQ(warnings_, "");
}

TEST_F(TransportTest, ABundleIsCheckedOnlyWithANamedServer) {
  const Translation old{.fingerprint = "one", .data = "bundled"};
  test::WriteFile(folder_ / "bundle", EncodeBundle({{Key("a"), EncodeEntry(Key("a"), old)},
                                                    {Key("b"), EncodeEntry(Key("b"), old)},
                                                    {Key("c"), "damaged"}}));
  settings_.bundles = {folder_ / "bundle"};
  EXPECT_EQ(Run("aac"), "bundled bundled one rt");
  EXPECT_THAT(warnings_, HasSubstr("damaged entry"));
  daemon_.fingerprint = "two";
  EXPECT_EQ(Run("b"), "two rt");
  settings_.servers.clear();
  settings_.max_age = 0s;
  EXPECT_EQ(Run("ab"), "bundled bundled ");
}

TEST_F(TransportTest, ARecordHasEachRequestOnceAndItsSource) {
  const std::string list = folder_ / "used";
  for (int run = 0; run < 2; ++run) {
    RecordingTransport recorder(std::make_unique<ScriptedDaemon>(daemon_), list);
    EXPECT_TRUE(recorder.GetManifest(source_).ok());
    for (const char* kernel : {"ab", "a", "not\na name"}) {
      EXPECT_TRUE(recorder.Translate(source_, {"gfx90a", {kernel}, 2, 1}).ok());
    }
  }
  const std::string text = test::ReadFile(list);
  const auto lines = ParseRecord(text);
  ASSERT_EQ(lines->size(), 3U) << text;
  EXPECT_FALSE((*lines)[0].request);
  EXPECT_THAT(text, testing::EndsWith(ToHex(source_.digest) + " importing sparse a\n"));
  EXPECT_THAT((*lines)[2].request->kernels, testing::ElementsAre("a"));
  EXPECT_EQ((*lines)[2].request->wave_mode, 2U);
  EXPECT_EQ(test::ReadFile(RecordedSourcePath(list, (*lines)[2].digest)), "text");
  EXPECT_THAT(ParseRecord(text + "\nabc module\n").error().message, testing::StartsWith("line 6 "));
  EXPECT_FALSE(ParseRecord("# ptxd-record 2\n").ok());

  test::WriteFile(list, "precious");
  EXPECT_TRUE(RecordingTransport(std::make_unique<ScriptedDaemon>(daemon_), list)
                  .GetManifest(source_)
                  .ok());
  EXPECT_EQ(test::ReadFile(list), "precious");
}

TEST_F(TransportTest, ARecordIsReadAndExtendedHoweverAnEditorSavedIt) {
  const std::string list = folder_ / "used";
  const std::string digest = ToHex(source_.digest);
  const std::string header = "# ptxd-record 1";
  const std::string line = digest + " importing sparse a";
  const std::string forms[] = {header + "\r\n" + line + "\r\n",
                               header + "\r" + line + "\r",
                               "\xEF\xBB\xBF" + header + "\n" + line,
                               header + " \n\n  " + digest + "\timporting  sparse\ta \n",
                               "\n# für später\n" + header + "\n" + line + " # hot\n" + '\0',
                               header + "\n" + line + "\n# " + digest + " importing sparse b"};
  for (const std::string& saved : forms) {
    EXPECT_TRUE(LooksLikeRecord(saved)) << saved;
    test::WriteFile(list, saved);
    RecordingTransport recorder(std::make_unique<ScriptedDaemon>(daemon_), list);
    for (const char* kernel : {"a", "b"}) {
      EXPECT_TRUE(recorder.Translate(source_, {"gfx90a", {kernel}, 2, 1}).ok());
    }
    const auto lines = ParseRecord(test::ReadFile(list));
    ASSERT_TRUE(lines.ok()) << saved;
    ASSERT_EQ(lines->size(), 2U) << saved;
    EXPECT_THAT((*lines)[0].request->kernels, testing::ElementsAre("a"));
    EXPECT_THAT((*lines)[1].request->kernels, testing::ElementsAre("b"));
  }
  std::string wide = "\xFF\xFE";
  const std::string narrow = header + "\n" + line;
  for (const char c : narrow) wide += {c, '\0'};
  EXPECT_TRUE(LooksLikeRecord(wide));
  EXPECT_THAT(ParseRecord(wide).error().message, HasSubstr("UTF-16"));
  EXPECT_FALSE(LooksLikeRecord(".version 7.0\n" + header));
}

}  // namespace
}  // namespace ptxd::client
