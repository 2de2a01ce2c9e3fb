#include "client/common/helper_protocol.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>
#include <string>
#include <thread>

namespace ptxd::client {
namespace {

class HelperProtocolTest : public testing::Test {
 protected:
  HelperProtocolTest() {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    near_ = Fd(ends[0]);
    far_ = Fd(ends[1]);
  }

  std::string Bytes(size_t most) {
    std::string bytes(random_() % most, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }

  Fd near_, far_;
  std::mt19937 random_{7};
};

TEST_F(HelperProtocolTest, RandomTranslationsArriveUnchanged) {
  for (uint32_t round = 0; round < 20; ++round) {
    Translation sent{
        .cached = round % 2 == 0, .kernels_translated = ~round, .data = Bytes(1 << 20)};
    for (uint32_t i = 0; i < round % 4; ++i) {
      sent.failures.push_back({Bytes(20), {{.line = i, .cause = Bytes(20)}}});
    }
    const std::jthread sender([&] { EXPECT_TRUE(Send(near_.get(), sent)); });
    const auto received = Receive<Translation>(far_.get());
    ASSERT_TRUE(received);
    EXPECT_EQ(received->cached, sent.cached);
    EXPECT_EQ(received->kernels_translated, sent.kernels_translated);
    EXPECT_TRUE(received->data == sent.data);
    ASSERT_EQ(received->failures.size(), sent.failures.size());
    for (size_t i = 0; i < sent.failures.size(); ++i) {
      EXPECT_EQ(received->failures[i].kernel, sent.failures[i].kernel);
      EXPECT_EQ(Diagnostic::Fields(received->failures[i].diagnostics.at(0)),
                Diagnostic::Fields(sent.failures[i].diagnostics[0]));
    }
  }
}

TEST_F(HelperProtocolTest, NoShortenedMessageIsAccepted) {
  wire::Writer out;
  Encode(out, Call{.digest = "digest", .request = {.target = "gfx90a", .kernels = {"a", "b"}}});
  const std::string whole = std::move(out).Finish();
  for (size_t size = 0; size <= whole.size(); ++size) {
    ASSERT_TRUE(SendFrame(near_.get(), whole.substr(0, size)));
    EXPECT_EQ(Receive<Call>(far_.get()).has_value(), size == whole.size());
  }
}

TEST_F(HelperProtocolTest, AGonePeerIsAFailureAndNoSignal) {
  far_ = Fd();
  EXPECT_FALSE(SendFrame(near_.get(), "x"));
  EXPECT_FALSE(SendDescriptor(near_.get(), near_.get()));
  EXPECT_FALSE(ReceiveFrame(near_.get()));
}

}  // namespace
}  // namespace ptxd::client
