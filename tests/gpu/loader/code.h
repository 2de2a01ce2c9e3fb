// Machine code, decoded as it is reached.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "tests/gpu/isa/counting.h"
#include "tests/gpu/isa/isa.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

struct Disassembly {
  std::string text;
  u32 bytes = 0;  // 0 if it is no instruction.
};

// The first instruction in `size` bytes, as LLVM prints it. Safe to call from many threads.
Disassembly Disassemble(const Target& target, int wave_size, const u8* bytes, size_t size);

// One executable segment. Safe to call from many threads.
class Code {
 public:
  struct Decoded : Instruction {
    Counting counting;
    u32 bytes;
  };

  // Addresses in messages are relative to `image`, as a disassembly of the file has them.
  Code(const Target& target, u64 image, u64 base, u64 size);

  bool Holds(u64 pc) const { return pc - base_ < size_ && pc % 4 == 0; }

  // Throws a Fault for an unknown instruction.
  const Decoded& At(u64 pc, int wave_size) {
    const Decoded* decoded = Slot(pc, wave_size).load(std::memory_order_acquire);
    return decoded != nullptr ? *decoded : Decode(pc, wave_size);
  }

  // The address and text of an instruction.
  std::string Describe(u64 pc, int wave_size) const;

 private:
  std::atomic<const Decoded*>& Slot(u64 pc, int wave_size) {
    return slots_[(pc - base_) / 4 * 2 + wave_size / 64];
  }
  Disassembly Read(u64 pc, int wave_size) const;
  const Decoded& Decode(u64 pc, int wave_size);

  const Target& target_;
  u64 image_;
  u64 base_;
  u64 size_;
  std::vector<std::atomic<const Decoded*>> slots_;
  std::mutex mutex_;
  std::deque<Decoded> decoded_;
};

}  // namespace ptxd::test_gpu
