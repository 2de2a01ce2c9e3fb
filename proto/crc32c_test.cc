#include "proto/crc32c.h"

#include <absl/crc/crc32c.h>
#include <gtest/gtest.h>

#include <random>
#include <string>

namespace ptxd {
namespace {

TEST(Crc32cTest, AgreesWithAbseilAtAnySizeAndAlignment) {
  std::mt19937 random(1);
  std::string bytes(100'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  for (int i = 0; i < 500; ++i) {
    const size_t size = i < 50 ? i : random() % bytes.size();
    const std::string_view part = std::string_view(bytes).substr(random() % 8, size);
    const uint32_t start = random();
    ASSERT_EQ(absl::crc32c_t{Crc32c(part, start)}, absl::ExtendCrc32c(absl::crc32c_t{start}, part));
  }
}

}  // namespace
}  // namespace ptxd
