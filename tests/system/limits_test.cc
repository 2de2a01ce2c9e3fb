// The installed daemon at the sizes that it promises to take, and past its limits.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <format>
#include <string>
#include <utility>
#include <vector>

#include "proto/object_info.h"
#include "tests/support/daemon.h"
#include "tests/support/rpc.h"

namespace ptxd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string kHeader = ".version 8.0\n.target sm_80\n.address_size 64\n";

std::string Module(int kernels, const std::string& body) {
  std::string ptx = kHeader;
  for (int i = 0; i < kernels; ++i) {
    ptx += std::format(
        ".visible .entry k{0}(.param .u64 out) {{\n.reg .b32 %value;\n.reg .b64 %p;\n"
        "mov.u32 %value, {0};\n{1}ld.param.u64 %p, [out];\nst.u32 [%p], %value;\n}}\n",
        i, body);
  }
  return ptx;
}

class LimitsTest : public testing::Test {
 protected:
  Daemon daemon_;
  Rpc rpc_{daemon_.address()};
};

TEST_F(LimitsTest, TakesOver256MiBIn16384Kernels) {
  std::string body;
  while (body.size() < 16384) body += "\tmad.lo.u32 \t%value, %value, %value, 1013904223;\n";
  const std::string ptx = Module(16384, body);
  ASSERT_GT(ptx.size(), 256 << 20);
  const std::string digest = rpc_.Upload(ptx);
  EXPECT_EQ(rpc_.GetManifest(digest)->kernels_size(), 16384);

  const auto reply = rpc_.Translate(MakeRequest(digest, "gfx942", {"k16383"}));
  const auto info = ReadObjectInfo(reply->data());
  ASSERT_TRUE(info) << reply.status.error_message();
  ASSERT_EQ(info->kernels.size(), 1);
  EXPECT_EQ(info->kernels[0].name, "k16383");
}

TEST_F(LimitsTest, NamesALimitAndCompilesNothing) {
  const std::vector<std::pair<std::string, const char*>> cases = {
      {Module(65537, ""), "65536 kernels"},
      {Module(1, std::string(1'000'000, '{')), "256 nested blocks"},
      {Module(1, "mov.u32 %value, " + std::string(1'000'000, '(')), "256 levels"},
      {Module(1, ".reg .b32 %many<2000000000>;"), "4194304 registers"},
      {Module(1, ".local .b8 stack[1000000000];"), "131072 bytes of local memory"},
      {kHeader + ".global .b8 table[1 << 50];", "68719476736 bytes in a variable"},
      {kHeader + ".global .b8 table[1 << 35] = {1};", "536870912 bytes in variables"},
  };
  for (const auto& [ptx, limit] : cases) {
    const auto reply = rpc_.Translate(MakeRequest(rpc_.Upload(ptx)));
    EXPECT_TRUE(reply.status.ok()) << reply.status.error_message();
    EXPECT_THAT(reply->DebugString(), AllOf(HasSubstr(limit), HasSubstr("which is the limit")));
  }
  EXPECT_EQ(rpc_.Stats().compiles(), 0);
  EXPECT_EQ(rpc_.Stats().worker_deaths(), 0);
}

}  // namespace
}  // namespace ptxd::test
