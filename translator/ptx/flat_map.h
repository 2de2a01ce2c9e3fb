// A hash map for the look-ups made for every operand: one array, and no erasing. Abseil's is not
// used because its layout changes under the sanitizers, and its library is prebuilt.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

namespace ptxd::ptx {

inline constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;

// A name as a key. A short one is packed into its code, so most comparisons are of one word.
class NameKey {
 public:
  NameKey() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  NameKey(std::string_view text) : text_(text), code_(text.size()) {
    if (text.size() < sizeof code_) {
      for (const char c : text) code_ = code_ << 8 | static_cast<uint8_t>(c);
      return;
    }
    for (size_t i = 0; i < text.size(); i += sizeof code_) {
      uint64_t word = 0;
      std::memcpy(&word, text.data() + std::min(i, text.size() - sizeof word), sizeof word);
      code_ = std::rotl((code_ ^ word) * kScatter, 31);
    }
    code_ |= uint64_t{1} << 63;
  }

  uint64_t code() const { return code_; }
  bool operator==(const NameKey& other) const {
    return code_ == other.code_ && (code_ >> 63 == 0 || text_ == other.text_);
  }

 private:
  std::string_view text_;
  uint64_t code_ = 0;
};

inline uint64_t CodeOf(const NameKey& key) { return key.code(); }
inline uint64_t CodeOf(const void* key) { return reinterpret_cast<uintptr_t>(key); }
inline uint64_t CodeOf(uint64_t key) { return key; }

// Key{} marks a free slot, and must not be used. An insertion invalidates references to values.
template <typename Key, typename Value>
class FlatMap {
 public:
  size_t size() const { return size_; }

  const Value* Find(const Key& key) const {
    const Slot& slot = slots_[Probe(key)];
    return slot.is_free() ? nullptr : &slot.value;
  }

  // Inserts Value{} if the key is new.
  [[gnu::always_inline]] Value& operator[](const Key& key) {
    size_t index = Probe(key);
    if (slots_[index].is_free()) {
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

    bool is_free() const { return CodeOf(key) == 0; }
  };

  size_t Probe(const Key& key) const {
    size_t index = (CodeOf(key) * kScatter) >> (64 - bits_);
    while (slots_[index].key != key && !slots_[index].is_free()) {
      index = (index + 1) & ((size_t{1} << bits_) - 1);
    }
    return index;
  }

  [[gnu::noinline]] void Grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(size_t{1} << ++bits_));
    for (Slot& slot : old) {
      if (!slot.is_free()) slots_[Probe(slot.key)] = std::move(slot);
    }
  }

  unsigned bits_ = 4;
  size_t size_ = 0;
  std::vector<Slot> slots_ = std::vector<Slot>(size_t{1} << bits_);
};

}  // namespace ptxd::ptx
