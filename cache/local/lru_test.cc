#include "cache/local/lru.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace ptxd::cache {
namespace {

Key KeyOf(uint32_t number) { return MakeKey({std::to_string(number)}); }

TEST(LruTest, AgreesWithAPlainList) {
  std::mt19937 random(1);
  Lru lru;
  // From older to newer. An entry's size is its number.
  std::vector<uint32_t> model;
  std::set<uint32_t> touched;
  for (int step = 0; step < 20000; ++step) {
    const uint32_t number = random() % 40;
    const bool present = std::ranges::count(model, number) > 0;
    ASSERT_EQ(lru.Find(KeyOf(number)) != nullptr, present);
    if (!present) {
      lru.Insert({.key = KeyOf(number), .size = number});
      model.push_back(number);
    } else if (random() % 10 == 0) {
      lru.SpareOldest();
      std::ranges::rotate(model, model.begin() + 1);
    } else if (random() % 3 == 0) {
      lru.Remove(KeyOf(number));
      std::erase(model, number);
      touched.erase(number);
    } else {
      ASSERT_EQ(lru.Touch(KeyOf(number))->size, number);
      touched.insert(number);
      std::erase(model, number);
      model.push_back(number);
    }
    ASSERT_EQ(lru.size(), model.size());
    if (!model.empty()) ASSERT_EQ(lru.Oldest()->size, model.front());
    if (random() % 20 != 0) continue;
    std::vector<uint32_t> expected = model;
    std::erase_if(expected, [&](uint32_t it) { return !touched.contains(it); });
    std::vector<uint32_t> taken;
    for (const Entry& entry : lru.TakeTouched()) taken.push_back(entry.size);
    ASSERT_EQ(taken, expected);
    touched.clear();
  }
}

}  // namespace
}  // namespace ptxd::cache
