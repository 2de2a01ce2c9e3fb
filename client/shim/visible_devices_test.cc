#include "client/shim/visible_devices.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <random>

namespace ptxd::shim {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Optional;

const std::vector<std::string> kUuids = {"0123456789abcdef", "01ffffffffffffff",
                                         "f0e1d2c3b4a59687"};

TEST(FormatUuid, GroupsDigitsAsCudaDoes) {
  EXPECT_EQ(FormatUuid("\xff\x80"
                       "23456789abcdef"),
            "GPU-ff803233-3435-3637-3839-616263646566");
}

TEST(SelectDevices, APrefixMustNameOneGpu) {
  EXPECT_THAT(SelectDevices("GPU-f,GPU-303132", kUuids), Optional(ElementsAre(2, 0)));
  EXPECT_THAT(SelectDevices("GPU-01,2", kUuids), Optional(IsEmpty()));
  EXPECT_THAT(SelectDevices("1,GPU-", kUuids), Optional(ElementsAre(1)));
  EXPECT_EQ(SelectDevices("2,GPU-f0", kUuids), std::nullopt);
}

TEST(SelectDevices, AnySpellingOfAnyOrderEndsAtTheFirstBadEntry) {
  const char* const kBad[] = {"3", "-1", "", "gpu", "GPU-x", "18446744073709551616", "4294967296"};
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<int> order = {0, 1, 2};
    std::ranges::shuffle(order, random);
    order.resize(random() % 4);
    std::string list;
    for (const int i : order) {
      const std::string spellings[] = {std::to_string(i), FormatUuid(kUuids[i]),
                                       "GPU-" + kUuids[i]};
      list += spellings[random() % 3] + ",";
    }
    list.append(kBad[random() % std::size(kBad)]).append(",0,1,2");
    EXPECT_EQ(SelectDevices(list, kUuids), order) << list;
  }
}

TEST(HiddenVariable, ComesBackEvenIfTheEnvironmentMoved) {
  setenv("PTXD_TEST_HIDDEN", "1,0", 1);
  {
    const HiddenVariable hidden("PTXD_TEST_HIDDEN"), absent("PTXD_TEST_HID");
    EXPECT_EQ(std::getenv("PTXD_TEST_HIDDEN"), nullptr);
    for (int i = 0; i < 100; ++i) setenv(("PTXD_TEST_" + std::to_string(i)).c_str(), "", 1);
  }
  EXPECT_STREQ(std::getenv("PTXD_TEST_HIDDEN"), "1,0");
}

}  // namespace
}  // namespace ptxd::shim
