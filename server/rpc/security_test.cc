// Tokens, certificates and roles.

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <grpcpp/grpcpp.h>

#include "server/testing/fixture.h"
#include "tests/support/certificates.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kReader = "reader-0123456789abcdef";
constexpr const char* kCompiler = "compiler-0123456789abcdef";

grpc::Status Greet(const std::string& address, const RpcOptions& options,
                   const std::string& certificate_header = "") {
  grpc::ClientContext context;
  if (!certificate_header.empty()) context.AddMetadata("ptxd-certificate", certificate_header);
  v1::Info info;
  return Rpc(address, options).stub().GetInfo(&context, {}, &info);
}

class SecurityTest : public DaemonFixture {
 protected:
  SecurityTest() {
    WriteFile(tokens_,
              std::string("reader nodes ") + kReader + "\ncompiler ci " + kCompiler + "\n");
    Install(authority_.Issue("server"));
    WriteFile(client_ca_, ReadFile(authority_.ca()));
  }

  void Install(const Authority::Leaf& leaf) {
    WriteFile(cert_, ReadFile(leaf.cert));
    WriteFile(key_, ReadFile(leaf.key));
  }

  void StartTls(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0", "--tls-cert", cert_, "--tls-key", key_});
    Start(flags);
  }

  RpcOptions As(const std::string& name) const {
    const Authority::Leaf leaf = authority_.Issue(name);
    return {authority_.ca(), leaf.cert, leaf.key};
  }

  grpc::StatusCode Code(const RpcOptions& options, const std::string& certificate_header = "") {
    return Greet(daemon_->address(), options, certificate_header).error_code();
  }

  // NOT_FOUND for one who may compile.
  grpc::StatusCode CodeOfAMiss(const RpcOptions& options,
                               const std::string& certificate_header = "") {
    grpc::ClientContext context;
    if (!certificate_header.empty()) context.AddMetadata("ptxd-certificate", certificate_header);
    return Rpc(daemon_->address(), options)
        .Translate(MakeRequest(std::string(32, 'x')), &context)
        .status.error_code();
  }

  bool Logs(const std::string& words) {
    return Eventually([&] { return daemon_->process().err().find(words) != std::string::npos; });
  }

  // What it says as it refuses to start.
  std::string Refusal(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {kDaemonProgram, "--data-dir", files_ / "data", "--worker-path",
                                 kFakeWorker, "--listen", "127.0.0.1:0", "--idle-exit", "0.1"});
    const Outcome outcome = RunProgram(flags);
    EXPECT_NE(outcome.status, 0);
    return outcome.err;
  }

  const Authority authority_;
  const std::string tokens_ = files_ / "tokens";
  const std::string roles_ = files_ / "roles";
  const std::string cert_ = files_ / "cert";
  const std::string key_ = files_ / "key";
  const std::string client_ca_ = files_ / "ca";
};

TEST_F(SecurityTest, EveryCallNeedsAToken) {
  Start({"--tokens", tokens_});
  for (const char* token : {"", "reader-0123456789abcdeX", "reader-0123456789abcde"}) {
    Rpc rpc(daemon_->address(), {.token = token});
    const std::string digest(32, 'x');
    EXPECT_EQ(Code({.token = token}), grpc::UNAUTHENTICATED);
    EXPECT_THAT(rpc.Translate(MakeRequest(digest)), FailsWith(grpc::UNAUTHENTICATED, "token"));
    EXPECT_THAT(rpc.GetManifest(digest), FailsWith(grpc::UNAUTHENTICATED, "token"));
    EXPECT_THAT(rpc.Warm(digest), FailsWith(grpc::UNAUTHENTICATED, "token"));
    EXPECT_THROW(rpc.Upload("kernel a"), std::runtime_error);
    EXPECT_THROW(rpc.Stats(), std::runtime_error);
    std::array<grpc::ClientContext, 3> contexts;
    v1::RevalidateResponse response;
    EXPECT_EQ(rpc.stub().Revalidate(&contexts[0], {}, &response).error_code(),
              grpc::UNAUTHENTICATED);
    EXPECT_EQ(response.fingerprint(), "");
    EXPECT_EQ(rpc.stub().Explain(&contexts[1], {})->Finish().error_code(), grpc::UNAUTHENTICATED);
    EXPECT_EQ(rpc.stub().ListUsage(&contexts[2], {})->Finish().error_code(), grpc::UNAUTHENTICATED);
  }
}

TEST_F(SecurityTest, AReaderGetsWhatIsCompiledAndCompilesNothing) {
  Start({"--tokens", tokens_});
  Rpc reader(daemon_->address(), {.token = kReader});
  Rpc compiler(daemon_->address(), {.token = kCompiler});
  const std::string digest = compiler.Upload("kernel a\nkernel b\nkernel c");
  const auto denied = FailsWith(grpc::PERMISSION_DENIED, "may not compile");
  EXPECT_THAT(reader.GetManifest(digest), denied);
  const std::string code = compiler.Translate(MakeRequest(digest, "gfx90a", {"a", "b"}))->data();

  EXPECT_EQ(reader.Translate(MakeRequest(digest, "gfx90a", {"a", "b"}))->data(), code);
  v1::TranslateRequest request = MakeRequest(digest, "gfx90a", {"a"});
  request.set_compile_ahead(true);
  EXPECT_EQ(reader.Translate(request)->data(), "link:<a gfx90a 0>");
  request.set_format(v1::FORMAT_ASM);
  EXPECT_THAT(reader.Translate(request), denied);
  EXPECT_THAT(reader.Translate(MakeRequest(digest)), denied);
  EXPECT_THAT(reader.Warm(digest), FailsWith(grpc::PERMISSION_DENIED, "needs the role compiler"));
  EXPECT_THROW(reader.Upload("kernel d"), std::runtime_error);
  grpc::ClientContext context;
  EXPECT_EQ(reader.stub().ListUsage(&context, {})->Finish().error_code(), grpc::PERMISSION_DENIED);
  EXPECT_EQ(reader.Stats().compiles(), 2);
  EXPECT_EQ(compiler.Translate(MakeRequest(digest))->header().kernels_translated(), 3);
}

TEST_F(SecurityTest, TokensReloadAndNeverReachTheLog) {
  Start({"--tokens", tokens_, "--log-level", "debug"});
  Rpc connected(daemon_->address(), {.token = kCompiler});
  connected.Upload("kernel a");
  WriteFile(tokens_, "admin ops new-0123456789abcdef\nmisplaced-0123456789abcdef\n");
  EXPECT_TRUE(Logs("tokens:2: expected ROLE NAME TOKEN"));
  EXPECT_EQ(Code({.token = kCompiler}), grpc::OK);
  EXPECT_EQ(Code({.token = "new-0123456789abcdef"}), grpc::UNAUTHENTICATED);

  WriteFile(tokens_,
            std::string("\xEF\xBB\xBF# für\r\n\r\n# ops\radmin\tops  new-0123456789abcdef # ours") +
                '\0');
  EXPECT_TRUE(Logs("reloaded tokens"));
  EXPECT_EQ(Code({.token = "new-0123456789abcdef"}), grpc::OK);
  EXPECT_THROW(connected.Stats(), std::runtime_error);
  const Outcome outcome = daemon_->Stop();
  EXPECT_THAT(outcome.out + outcome.err,
              AllOf(HasSubstr("\"client\":\"ops\""), Not(HasSubstr("0123456789abcdef"))));
}

TEST_F(SecurityTest, BadFilesAreNamedAndNotQuoted) {
  const auto with_tokens = [&](const std::string& text) {
    WriteFile(tokens_, text);
    return Refusal({"--tokens", tokens_});
  };
  EXPECT_THAT(with_tokens("admin ops tiny"),
              AllOf(HasSubstr(":1: a token has 16"), Not(HasSubstr("tiny"))));
  EXPECT_THAT(with_tokens("\n0123456789abcdef ops admin"),
              AllOf(HasSubstr(":2: the role"), Not(HasSubstr("abcdef"))));
  EXPECT_THAT(with_tokens("reader a 0123456789abcdef\nadmin b 0123456789abcdef"),
              HasSubstr("earlier line"));
  for (const char* tenant : {"", "../x", "a@b", "-a"}) {
    EXPECT_THAT(with_tokens(std::string("reader@") + tenant + " a 0123456789abcdef"),
                HasSubstr(":1: a tenant has"));
  }
  EXPECT_THAT(Refusal({"--config", tokens_}), Not(HasSubstr("abcdef")));
  EXPECT_THAT(with_tokens(std::string("\xFF\xFE"
                                      "a\0d\0m",
                                      7)),
              HasSubstr("UTF-16"));
  EXPECT_THAT(Refusal({"--tokens", files_ / "absent"}), HasSubstr("No such file"));
  EXPECT_THAT(Refusal({"--tls-cert", cert_, "--tls-key", authority_.Issue("other").key}),
              HasSubstr("is not the key of"));
  EXPECT_THAT(Refusal({"--tls-cert", key_, "--tls-key", key_}),
              AllOf(HasSubstr("not a PEM file of certificates"), Not(HasSubstr("PRIVATE"))));
  EXPECT_THAT(Refusal({"--tls-client-ca", client_ca_}), HasSubstr("needs --tls-cert"));
  EXPECT_THAT(Refusal({"--s3-bucket", "b", "--s3-endpoint", "http://me:hunter2@127.0.0.1:1"}),
              AllOf(HasSubstr("no credentials"), Not(HasSubstr("hunter2"))));
}

TEST_F(SecurityTest, ASettingThatIsGivenButEmptyIsAnError) {
  const auto empty = HasSubstr("is given but empty");
  const std::string config = files_ / "config";
  for (const std::string name :
       {"tokens", "tls-cert", "tls-key", "tls-client-ca", "certificate-roles", "insecure",
        "allow-restore", "worker-sandbox", "s3-ca", "s3-endpoint", "config"}) {
    EXPECT_THAT(Refusal({"--" + name, ""}), empty) << name;
    EXPECT_THAT(Refusal({"--" + name + "=", "--log-level=info"}), empty) << name;
    const std::string variable = absl::StrReplaceAll("PTXD_" + name, {{"-", "_"}});
    EXPECT_THAT(RunProgram({kDaemonProgram}, {{absl::AsciiStrToUpper(variable), ""}}).err, empty);
  }
  for (const char* line : {"tokens = \"\"", "tokens = ''", "tokens =", "tokens = []"}) {
    WriteFile(config, line);
    EXPECT_THAT(Refusal({"--config", config}), empty) << line;
  }
}

TEST_F(SecurityTest, ACertificatesUnitOnlyRestrictsIt) {
  const auto with_unit = [&](const std::string& name, const std::string& unit) {
    const Authority::Leaf leaf = authority_.Issue(name, /*days=*/1, unit);
    return RpcOptions{authority_.ca(), leaf.cert, leaf.key};
  };
  StartTls({"--tls-client-ca", client_ca_});
  EXPECT_EQ(Code(with_unit("a", "ptxd:reader")), grpc::OK);
  EXPECT_EQ(CodeOfAMiss(with_unit("a", "ptxd:reader")), grpc::PERMISSION_DENIED);
  EXPECT_EQ(CodeOfAMiss(with_unit("a", "Sales")), grpc::NOT_FOUND);
  EXPECT_EQ(Code(with_unit("a", "ptxd:proxy")), grpc::PERMISSION_DENIED);
  EXPECT_EQ(Code(with_unit("a", "ptxd:compiler@red")), grpc::PERMISSION_DENIED);

  WriteFile(roles_, "compiler@red a\xC2\xA0\nreader b\ncompiler *\n");
  std::filesystem::remove(worker());
  StartTls({"--tls-client-ca", client_ca_, "--certificate-roles", roles_});
  EXPECT_EQ(CodeOfAMiss(with_unit("b", "ptxd:admin")), grpc::PERMISSION_DENIED);
  const std::string digest =
      Rpc(daemon_->address(), with_unit("a", "ptxd:compiler@red")).Upload("kernel a");
  EXPECT_TRUE(Rpc(daemon_->address(), As("a")).GetManifest(digest).status.ok());
  EXPECT_THAT(Rpc(daemon_->address(), As("c")).GetManifest(digest),
              FailsWith(grpc::NOT_FOUND, "upload"));
}

TEST_F(SecurityTest, BeyondLoopbackItNeedsAuthenticationOrInsecure) {
  const auto run = [&](std::vector<std::string> flags) {
    // The worker is absent, so it ends before it listens.
    flags.insert(flags.begin(), {kDaemonProgram, "--data-dir", files_ / "data", "--worker-path",
                                 files_ / "absent"});
    return RunProgram(flags).err;
  };
  EXPECT_THAT(run({"--listen", "0.0.0.0:0"}), HasSubstr("--insecure"));
  EXPECT_THAT(run({"--listen", "0.0.0.0:0", "--tls-cert", cert_, "--tls-key", key_}),
              HasSubstr("--insecure"));
  const auto passes = HasSubstr("cannot start a worker");
  EXPECT_THAT(run({"--listen", "0.0.0.0:0", "--insecure"}), passes);
  EXPECT_THAT(run({"--listen", "0.0.0.0:0", "--tokens", tokens_}), HasSubstr("in the clear"));
  EXPECT_THAT(run({"--listen", "0.0.0.0:0", "--tokens", tokens_, "--insecure"}), passes);
  EXPECT_THAT(
      run({"--listen", "0.0.0.0:0", "--tokens", tokens_, "--tls-cert", cert_, "--tls-key", key_}),
      passes);
  EXPECT_THAT(run({"--listen", "localhost:0"}), passes);
}

TEST_F(SecurityTest, TlsKeepsPlainClientsOut) {
  StartTls({"--tokens", tokens_});
  EXPECT_EQ(Code({.token = kReader}), grpc::UNAVAILABLE);
  EXPECT_EQ(Code({.ca = authority_.ca()}), grpc::UNAUTHENTICATED);
  rpc_.emplace(daemon_->address(), RpcOptions{.ca = authority_.ca(), .token = kCompiler});
  EXPECT_EQ(Translate("kernel a")->data(), "link:<a gfx90a 0>");
}

TEST_F(SecurityTest, CertificatesReloadAndAHalfChangeIsIgnored) {
  StartTls({"--tls-client-ca", client_ca_});
  Rpc connected(daemon_->address(), As("node"));
  connected.Upload("kernel a");

  const Authority next;
  const Authority::Leaf server = next.Issue("server");
  const Authority::Leaf client = next.Issue("node");
  WriteFile(cert_, ReadFile(server.cert));
  EXPECT_TRUE(Logs("kept the earlier certificates"));
  EXPECT_EQ(Code(As("node")), grpc::OK);

  WriteFile(client_ca_, "\xEF\xBB\xBF" + ReadFile(next.ca()));
  Install(server);
  EXPECT_TRUE(Eventually([&] { return Code({next.ca(), client.cert, client.key}) == grpc::OK; }));
  RpcOptions old_client = As("node");
  old_client.ca = next.ca();
  EXPECT_EQ(Code(old_client), grpc::UNAVAILABLE);
  EXPECT_EQ(connected.Stats().entries(), 1);
}

TEST_F(SecurityTest, MutualTlsTakesOnlyValidCertificatesOfItsAuthority) {
  StartTls({"--tls-client-ca", client_ca_});
  const Authority stranger;
  const Authority::Leaf foreign = stranger.Issue("node");
  const Authority::Leaf expired = authority_.Issue("expired", -1);
  EXPECT_EQ(Code({authority_.ca()}), grpc::UNAVAILABLE);
  EXPECT_EQ(Code({authority_.ca(), foreign.cert, foreign.key}), grpc::UNAVAILABLE);
  EXPECT_EQ(Code({authority_.ca(), expired.cert, expired.key}), grpc::UNAVAILABLE);
  EXPECT_EQ(CodeOfAMiss(As("node")), grpc::NOT_FOUND);
}

TEST_F(SecurityTest, OnlyAProxySpeaksForAnotherCertificate) {
  WriteFile(roles_, "reader gpu node\ncompiler ci\nproxy front\n");
  StartTls({"--tls-client-ca", client_ca_, "--certificate-roles", roles_, "--tokens", tokens_});
  EXPECT_EQ(Code(As("gpu node")), grpc::OK);
  EXPECT_EQ(CodeOfAMiss(As("gpu node"), "ci"), grpc::PERMISSION_DENIED);
  EXPECT_EQ(Code(As("unlisted"), "ci"), grpc::PERMISSION_DENIED);
  EXPECT_EQ(Code({authority_.ca()}, "ci"), grpc::UNAUTHENTICATED);
  const Authority stranger;
  const Authority::Leaf foreign = stranger.Issue("front");
  EXPECT_NE(Code({authority_.ca(), foreign.cert, foreign.key}, "ci"), grpc::OK);

  RpcOptions proxy = As("front");
  EXPECT_EQ(Code(proxy), grpc::UNAUTHENTICATED);
  EXPECT_EQ(Code(proxy, "front"), grpc::PERMISSION_DENIED);
  EXPECT_EQ(CodeOfAMiss(proxy, "ci"), grpc::NOT_FOUND);
  EXPECT_EQ(CodeOfAMiss(proxy, "gpu node"), grpc::PERMISSION_DENIED);
  proxy.token = kCompiler;
  EXPECT_EQ(CodeOfAMiss(proxy), grpc::NOT_FOUND);
  EXPECT_EQ(CodeOfAMiss({.ca = authority_.ca(), .token = kCompiler}), grpc::NOT_FOUND);
}

}  // namespace
}  // namespace ptxd::test
