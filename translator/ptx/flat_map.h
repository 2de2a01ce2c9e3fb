// A hash map for the look-ups made for every operand: one array, and no erasing. Abseil's is not
// used because its layout changes under the sanitizers, and its library is prebuilt.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace ptxd::ptx {

// Key{} marks a free slot, and must not be used. An insertion invalidates references to values.
template <typename Key, typename Value>
class FlatMap {
 public:
  size_t size() const { return size_; }

  const Value* Find(const Key& key) const {
    const Slot& slot = slots_[Probe(key)];
    return slot.key == Key{} ? nullptr : &slot.value;
  }

  // Inserts Value{} if the key is new.
  Value& operator[](const Key& key) {
    size_t index = Probe(key);
    if (slots_[index].key == Key{}) {
      if (++size_ * 2 > slots_.size()) {
        Grow();
        index = Probe(key);
      }
      slots_[index].key = key;
    }
    return slots_[index].value;
  }

 private:
  struct Slot {
    Key key{};
    Value value{};
  };

  size_t Probe(const Key& key) const {
    size_t index = (std::hash<Key>{}(key) * 0x9E3779B97F4A7C15) >> (64 - bits_);
    while (slots_[index].key != key && slots_[index].key != Key{}) {
      index = (index + 1) & (slots_.size() - 1);
    }
    return index;
  }

  void Grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(size_t{1} << ++bits_));
    for (Slot& slot : old) {
      if (slot.key != Key{}) slots_[Probe(slot.key)] = std::move(slot);
    }
  }

  unsigned bits_ = 4;
  size_t size_ = 0;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << bits_);
};

}  // namespace ptxd::ptx
