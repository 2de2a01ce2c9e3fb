#include "cache/key.h"

#include <absl/strings/escaping.h>
#include <gtest/gtest.h>

namespace ptxd::cache {
namespace {

TEST(KeyTest, IsSha256OfLengthPrefixedFields) {
  // printf '\2\0\0\0\0\0\0\0ab\1\0\0\0\0\0\0\0c' | sha256sum
  EXPECT_EQ(absl::BytesToHexString(MakeKey({"ab", "c"}).view()),
            "43ee655579de01ca739b3f95c1c2d3f46d353b2c0df818064ea594506cdb2617");
  EXPECT_NE(MakeKey({"ab", "c"}), MakeKey({"a", "bc"}));
}

}  // namespace
}  // namespace ptxd::cache
