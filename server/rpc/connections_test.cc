// Who is at the other end of a connection, and how many connections there may be.

#include <arpa/inet.h>
#include <grpcpp/create_channel_posix.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "proto/admin.grpc.pb.h"
#include "server/base/peer.h"
#include "server/testing/fixture.h"
#include "tests/support/http.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr uid_t kStranger = 12345;

// To unix:PATH, or to the port of an address on loopback.
int Connect(const std::string& address) {
  if (address.starts_with("unix:")) {
    sockaddr_un path{AF_UNIX};
    address.copy(path.sun_path, sizeof path.sun_path - 1, sizeof "unix");
    const int end = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    EXPECT_EQ(connect(end, reinterpret_cast<sockaddr*>(&path), sizeof path), 0);
    return end;
  }
  const int port = std::stoi(address.substr(address.rfind(':') + 1));
  sockaddr_in host{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int end = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  EXPECT_EQ(connect(end, reinterpret_cast<sockaddr*>(&host), sizeof host), 0);
  return end;
}

// The bare system call changes one thread's user.
auto AsUser(uid_t user, auto act) {
  return std::async(std::launch::async,
                    [&] {
                      EXPECT_EQ(syscall(SYS_setresuid, -1, user, -1), 0);
                      return act();
                    })
      .get();
}

grpc::Status TryAdminCall(const std::shared_ptr<grpc::Channel>& channel, bool proxied = false) {
  grpc::ClientContext context;
  if (proxied) context.AddMetadata("ptxd-peer", "127.0.0.1:1");
  v1::Selection all;
  all.set_all(true);
  v1::Change change;
  return v1::Admin::NewStub(channel)->Unpin(&context, all, &change);
}

class ConnectionsTest : public DaemonFixture {};

class LocalUsersTest : public DaemonFixture, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
    const bool on_tcp = GetParam();
    Start({"--listen", on_tcp ? "127.0.0.1:0" : "unix:" + files_ / "socket"});
    chmod(files_.path().c_str(), 0711);
    chmod((files_ / "socket").c_str(), 0777);
  }

  std::shared_ptr<grpc::Channel> ChannelOf(uid_t user) {
    return grpc::CreateInsecureChannelFromFd(
        "ptxd", AsUser(user, [&] { return Connect(daemon_->address()); }));
  }

  size_t CountUses(uid_t user) {
    grpc::ClientContext context;
    const auto stub = v1::Translator::NewStub(ChannelOf(user));
    const auto reader = stub->ListUsage(&context, {});
    size_t count = 0;
    for (v1::Usage usage; reader->Read(&usage);) ++count;
    EXPECT_TRUE(reader->Finish().ok());
    return count;
  }
};

INSTANTIATE_TEST_SUITE_P(OnUnixAndTcp, LocalUsersTest, testing::Bool());

TEST_P(LocalUsersTest, AStrangerCompilesAndLearnsOnlyOfItsOwnUses) {
  EXPECT_TRUE(TryAdminCall(ChannelOf(0)).ok());
  EXPECT_THAT(TryAdminCall(ChannelOf(kStranger)).error_message(), HasSubstr("root and the daemon"));

  ASSERT_TRUE(Translate("kernel a").status.ok());
  grpc::ClientContext context;
  const auto stub = v1::Translator::NewStub(ChannelOf(kStranger));
  const auto reader = stub->Translate(&context, MakeRequest(rpc_->Upload("kernel b")));
  for (v1::TranslateResponse part; reader->Read(&part);) EXPECT_FALSE(part.header().cached());
  EXPECT_TRUE(reader->Finish().ok());
  EXPECT_EQ(CountUses(kStranger), 1);
  EXPECT_EQ(CountUses(kStranger + 1), 0);
  EXPECT_EQ(CountUses(0), 2);
}

TEST_F(ConnectionsTest, AProxyLendsItsUserToNobody) {
  Start({"--listen", "127.0.0.1:0"});
  EXPECT_TRUE(TryAdminCall(rpc_->channel()).ok());
  EXPECT_EQ(TryAdminCall(rpc_->channel(), /*proxied=*/true).error_code(), grpc::PERMISSION_DENIED);
  grpc::ClientContext context;
  context.AddMetadata("ptxd-peer", "127.0.0.1:1");
  EXPECT_EQ(rpc_->stub().ListUsage(&context, {})->Finish().error_code(), grpc::PERMISSION_DENIED);
}

TEST_F(ConnectionsTest, WithInsecureNobodyIsAnAdmin) {
  Start({"--listen", "127.0.0.1:0", "--insecure"});
  EXPECT_THAT(TryAdminCall(rpc_->channel()).error_message(), HasSubstr("--insecure"));
  EXPECT_TRUE(Translate("kernel a").status.ok());
}

TEST_F(ConnectionsTest, OnlyTheOwnerSeesFailuresOnThePage) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can act as another user";
  Start({"--http", "127.0.0.1:0"});
  const auto page = [&](uid_t user) {
    return AsUser(user, [&] { return HttpGet(daemon_->http() + "/"); });
  };
  EXPECT_EQ(page(kStranger).status, 403);

  std::filesystem::remove(worker());
  Start({"--http", "127.0.0.1:0", "--insecure"});
  Translate("kernel secret crash");
  EXPECT_THAT(page(0).body, HasSubstr("secret"));
  EXPECT_THAT(page(kStranger).body, AllOf(HasSubstr("Hit rate"), Not(HasSubstr("secret"))));
}

TEST_F(ConnectionsTest, ThePageIsNotForAnotherSitesName) {
  Start({"--http", "127.0.0.1:0"});
  const auto status_line = [&](const std::string& host) {
    const int end = Connect(daemon_->http());
    const std::string request = "GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n";
    send(end, request.data(), request.size(), 0);
    std::string line(sizeof "HTTP/1.1 200" - 1, '\0');
    recv(end, line.data(), line.size(), MSG_WAITALL);
    close(end);
    return line;
  };
  EXPECT_EQ(status_line("localhost:7891"), "HTTP/1.1 200");
  EXPECT_EQ(status_line("site.example:7891"), "HTTP/1.1 403");
}

TEST(PeerTest, AClientThatHasClosedItsEndIsNobody) {
  // On both families at once, as a daemon on 0.0.0.0 is, if the kernel has both.
  const int both = socket(AF_INET6, SOCK_STREAM, 0);
  const int listener = both >= 0 ? both : socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in6 six{AF_INET6};
  inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
  sockaddr_in four{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* address =
      both >= 0 ? reinterpret_cast<sockaddr*>(&six) : reinterpret_cast<sockaddr*>(&four);
  socklen_t size = both >= 0 ? sizeof six : sizeof four;
  ASSERT_EQ(bind(listener, address, size), 0);
  ASSERT_EQ(listen(listener, 1), 0);
  ASSERT_EQ(getsockname(listener, address, &size), 0);
  const int client =
      Connect(":" + std::to_string(ntohs(both >= 0 ? six.sin6_port : four.sin_port)));
  const int accepted = accept(listener, nullptr, nullptr);
  EXPECT_EQ(server::PeerUser(accepted), geteuid());
  close(client);
  EXPECT_EQ(server::PeerUser(accepted), std::nullopt);
  close(accepted);
  close(listener);
}

TEST_F(ConnectionsTest, ConnectionsLeaveDescriptorsForTheStoreAndTheWorkers) {
  const std::string limited = files_ / "limited";
  WriteFile(limited, std::string("#!/bin/sh\nulimit -n 200\nexec ") + kDaemonProgram + " \"$@\"\n");
  chmod(limited.c_str(), 0700);
  daemon_.emplace(std::vector<std::string>{"--listen", "127.0.0.1:0", "--http", "127.0.0.1:0",
                                           "--worker-path", kFakeWorker, "--worker-idle", "0.01"},
                  limited);
  rpc_.emplace(daemon_->address());
  rpc_->Stats();
  std::vector<int> idle;
  for (int i = 0; i < 250; ++i) {
    idle.insert(idle.end(), {Connect(daemon_->address()), Connect(daemon_->http())});
  }
  EXPECT_TRUE(
      Eventually([&] { return daemon_->process().err().find("must wait") != std::string::npos; }));
  EXPECT_TRUE(Translate("kernel a size=3000000").status.ok());
  EXPECT_TRUE(Translate("kernel a size=3000000")->header().cached());
  EXPECT_EQ(rpc_->Stats().entries(), 4);
  for (const int end : idle) close(end);
  EXPECT_EQ(Rpc(daemon_->address()).Stats().hits(), 1);
}

}  // namespace
}  // namespace ptxd::test
