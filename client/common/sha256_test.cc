#include "client/common/sha256.h"

#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <random>
#include <string>
#include <string_view>

namespace ptxd::client {
namespace {

void ExpectAsOpenSsl(std::string_view data) {
  std::string expected(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(data.data()), data.size(),
         reinterpret_cast<unsigned char*>(expected.data()));
  EXPECT_EQ(Sha256(data), expected) << data.size() << " bytes";
  EXPECT_EQ(PortableSha256(data), expected) << data.size() << " bytes";
}

TEST(Sha256, AgreesWithOpenSslAtEveryLengthAndAlignment) {
  std::mt19937 random(1);
  std::string bytes(1 << 20, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  const std::string_view view = bytes;
  for (size_t size = 0; size <= 260; ++size) ExpectAsOpenSsl(view.substr(random() % 64, size));
  for (int i = 0; i < 10; ++i) ExpectAsOpenSsl(view.substr(random() % view.size()));
}

}  // namespace
}  // namespace ptxd::client
