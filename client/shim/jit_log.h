// The outputs that a program asks for through CUjit_option.
#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

#include "client/shim/api/cuda_types.h"

namespace ptxd::shim {

// One that has parsed nothing writes to stderr alone.
class JitLog {
 public:
  // Keeps pointers into `values`, and empties the logs there. Options that tune NVIDIA's compiler
  // are accepted and have no effect.
  CUresult Parse(unsigned count, const CUjit_option* options, void** values);

  // Writes the message to stderr and to the error log, and returns `result`.
  CUresult Fail(CUresult result, std::string_view message);

  // Adds the time since `start` to CU_JIT_WALL_TIME.
  void AddTime(std::chrono::steady_clock::time_point start);

 private:
  struct Buffer {
    // Cuts the text to fit, and leaves the length in the program's size option.
    void Append(std::string_view text);

    char* data = nullptr;
    void** size_option = nullptr;
    size_t capacity = 0;
    size_t used = 0;
  };

  Buffer info_, errors_;
  void** wall_time_ = nullptr;
  float milliseconds_ = 0;
};

}  // namespace ptxd::shim
