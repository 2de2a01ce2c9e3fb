// A random kernel is a tree of statements. Each has its PTX, and its meaning on a model of a block.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ptxd::execution::random {

// The registers that statements compute with are %v0 and up. These are their widths.
inline constexpr std::array<unsigned, 18> kRegisterBits = {32, 32, 32, 32, 32, 32, 32, 32, 64,
                                                           64, 64, 16, 16, 16, 1,  1,  1,  1};
// The bytes that a thread has to itself in each of the global, shared and local spaces.
inline constexpr unsigned kOwnBytes = 32;

struct Thread {
  std::array<uint64_t, kRegisterBits.size()> registers{};
  // %sum, a hash of every value that was written to a register.
  uint32_t sum = 0;
  std::array<std::array<uint8_t, kOwnBytes>, 3> own{};
  // The word that others may read after a barrier, in the global and the shared space.
  std::array<uint32_t, 2> posted{};
};

struct Block {
  std::vector<Thread> threads;
  // %uniform, which all its threads share.
  uint32_t uniform = 0;
  // The words that all add to and raise.
  uint32_t total = 0;
  uint32_t greatest = 0;
};

// The threads that run a statement, in order. A statement removes those that it ends.
using Active = std::vector<unsigned>;

struct Statement {
  std::string text;
  std::function<void(Block&, Active&)> run;
};

}  // namespace ptxd::execution::random
