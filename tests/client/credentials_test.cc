// The SDK and ptxctl with a daemon that wants tokens or certificates.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "tests/client/fixtures.h"
#include "tests/support/certificates.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kReader = "reader-0123456789abcdef";
constexpr const char* kCompiler = "compiler-0123456789abcdef";

class CredentialsTest : public testing::Test {
 protected:
  CredentialsTest() {
    WriteFile(tokens_, std::string("reader nodes ") + kReader + "\ncompiler ci " + kCompiler);
    const Authority::Leaf leaf = authority_.Issue("server");
    daemon_.emplace(std::vector<std::string>{"--listen", "127.0.0.1:0", "--tls-cert", leaf.cert,
                                             "--tls-key", leaf.key, "--tls-client-ca",
                                             authority_.ca(), "--tokens", tokens_});
    server_ = "tls://" + daemon_->address();
  }

  ClientPtr Connect(Environment settings) {
    settings.insert(
        {{"PTXD_CACHE_SIZE", "0"}, {"PTXD_FALLBACK", "off"}, {"PTXD_CA_FILE", authority_.ca()}});
    return MakeClient(server_, cache_, settings);
  }

  Outcome Stats(Environment settings) {
    settings.insert({{"PTXD_CA_FILE", authority_.ca()}});
    settings.merge(cache_.environment(server_));
    return Ptxctl({"stats"}, settings);
  }

  const TempDir files_;
  const Authority authority_;
  const std::string tokens_ = files_ / "tokens";
  const std::string token_file_ = files_ / "token";
  const std::string ptx_ = ReadFile(kExample);
  CacheFolder cache_;
  std::optional<Daemon> daemon_;
  std::string server_;
};

TEST_F(CredentialsTest, ACertificateOrATokenLetsTheSdkCompile) {
  const Authority::Leaf leaf = authority_.Issue("node");
  // The helper runs in another folder.
  const Environment certificate = {{"PTXD_CERT_FILE", std::filesystem::relative(leaf.cert)},
                                   {"PTXD_KEY_FILE", leaf.key}};
  EXPECT_EQ(Translate(MakeModule(Connect(certificate), ptx_)).status, PTXD_OK);
  EXPECT_EQ(Translate(MakeModule(Connect({{"PTXD_TOKEN", kReader}}), ptx_)).status, PTXD_OK);
  const Translated nobody = Translate(MakeModule(Connect({}), ptx_));
  EXPECT_EQ(nobody.status, PTXD_ERROR_DENIED);
  EXPECT_THAT(nobody.error, HasSubstr("PTXD_TOKEN"));
}

TEST_F(CredentialsTest, ARenewedTokenFileIsReadAgain) {
  WriteFile(token_file_, std::string("\xEF\xBB\xBF") + kCompiler + "\r\n" + '\0');
  const ModulePtr module = MakeModule(Connect({{"PTXD_TOKEN_FILE", token_file_}}), ptx_);
  EXPECT_EQ(Translate(module).status, PTXD_OK);
  WriteFile(tokens_, "compiler ci renewed-0123456789abcdef");
  ASSERT_TRUE(Eventually([&] { return Stats({{"PTXD_TOKEN", kCompiler}}).status != 0; }));
  WriteFile(token_file_, "renewed-0123456789abcdef");
  EXPECT_EQ(Translate(module, {.target = "gfx1100"}).status, PTXD_OK);
}

TEST_F(CredentialsTest, AReaderCompilesItsMissesPrivatelyAndKeepsAskingForHits) {
  ASSERT_EQ(Translate(MakeModule(Connect({{"PTXD_TOKEN", kCompiler}}), ptx_)).status, PTXD_OK);
  EXPECT_EQ(
      Translate(MakeModule(Connect({{"PTXD_TOKEN", kReader}}), ptx_), {.target = "gfx1100"}).status,
      PTXD_ERROR_DENIED);
  const ModulePtr module =
      MakeModule(Connect({{"PTXD_TOKEN", kReader}, {"PTXD_FALLBACK", "on"}}), ptx_);
  EXPECT_EQ(Translate(module, {.target = "gfx1100"}).status, PTXD_OK);
  EXPECT_EQ(Translate(module).status, PTXD_OK);
  EXPECT_THAT(Stats({{"PTXD_TOKEN", kReader}}).out, testing::ContainsRegex("hits +1\n"));
}

TEST_F(CredentialsTest, PtxctlSaysWhatIsWrongAndQuotesNoToken) {
  const Outcome wrong = Stats({{"PTXD_TOKEN", "wrong-0123456789abcdef"}});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.err, AllOf(HasSubstr("denied by tls://"), Not(HasSubstr("abcdef"))));
  const Outcome whole_list = Stats({{"PTXD_TOKEN_FILE", tokens_}});
  EXPECT_EQ(whole_list.status, 2);
  EXPECT_THAT(whole_list.err, AllOf(HasSubstr("the token alone"), Not(HasSubstr("abcdef"))));
  EXPECT_THAT(Stats({{"PTXD_CA_FILE", tokens_}}).err, HasSubstr("not a PEM file"));
  EXPECT_THAT(Stats({{"PTXD_SERVER", daemon_->address()}}).err, HasSubstr("write tls://"));

  const Authority stranger;
  EXPECT_EQ(Stats({{"PTXD_CA_FILE", stranger.ca()}, {"PTXD_TOKEN", kReader}}).status, 3);
}

TEST_F(CredentialsTest, ASettingThatIsGivenButEmptyIsAnError) {
  for (const std::string name : {"PTXD_TOKEN", "PTXD_TOKEN_FILE", "PTXD_CA_FILE", "PTXD_CERT_FILE",
                                 "PTXD_KEY_FILE", "PTXD_INSECURE"}) {
    const Outcome outcome = Stats({{name, ""}});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(name + " is set but empty"));
  }
  WriteFile(token_file_, "\xEF\xBB\xBF\r\n");
  EXPECT_THAT(Stats({{"PTXD_TOKEN_FILE", token_file_}}).err, HasSubstr("token is empty"));
}

TEST_F(CredentialsTest, ATokenGoesInTheClearOnlyToLoopbackOrIfInsecure) {
  const Daemon plain({"--listen", "127.0.0.1:0", "--tokens", tokens_});
  const std::string port = plain.address().substr(plain.address().rfind(':'));
  const auto ask = [&](const std::string& host, Environment settings = {}) {
    settings.insert({{"PTXD_SERVER", host + port}, {"PTXD_TOKEN", kReader}});
    return Stats(settings);
  };
  EXPECT_EQ(ask("127.0.0.1").status, 0);
  // It is no loopback address, and yet leads to this machine.
  const std::string other = "0.0.0.0";
  EXPECT_THAT(ask(other).err, HasSubstr("in the clear"));
  EXPECT_THAT(ask(plain.address() + "," + other).err, HasSubstr("in the clear"));
  EXPECT_THAT(ask(other, {{"PTXD_INSECURE", "0"}}).err, HasSubstr("in the clear"));
  EXPECT_THAT(ask(other, {{"PTXD_INSECURE", "perhaps"}}).err, HasSubstr("Use 1 or 0"));
  EXPECT_EQ(ask(other, {{"PTXD_INSECURE", "1"}}).status, 0);
}

TEST_F(CredentialsTest, ThePrivateDaemonTakesNoSettingOfAServers) {
  Environment settings = cache_.environment();
  settings.insert({{"PTXD_TOKENS", tokens_}, {"PTXD_CONFIG", tokens_}});
  EXPECT_EQ(Ptxctl({"stats"}, settings).status, 0);
}

}  // namespace
}  // namespace ptxd::test
