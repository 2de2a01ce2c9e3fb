#include "client/shim/jit_log.h"

#include <cstdint>
#include <cstring>

#include "client/shim/support.h"

namespace ptxd::shim {

void JitLog::Buffer::Append(std::string_view text) {
  if (data != nullptr && capacity != 0) {
    used += text.copy(data + used, capacity - 1 - used);
    data[used] = '\0';
  }
  if (size_option != nullptr) *size_option = reinterpret_cast<void*>(used);
}

CUresult JitLog::Parse(unsigned count, const CUjit_option* options, void** values) {
  PTXD_REQUIRE(count == 0 || (options != nullptr && values != nullptr));
  for (unsigned i = 0; i < count; ++i) {
    PTXD_REQUIRE(options[i] >= 0 && options[i] < CU_JIT_NUM_OPTIONS);
    // A number is an unsigned int in the pointer's place, and the other half may hold anything.
    const auto number = static_cast<uint32_t>(reinterpret_cast<uintptr_t>(values[i]));
    Buffer& buffer = options[i] < CU_JIT_ERROR_LOG_BUFFER ? info_ : errors_;
    switch (options[i]) {
      case CU_JIT_WALL_TIME:
        wall_time_ = &values[i];
        break;
      case CU_JIT_INFO_LOG_BUFFER:
      case CU_JIT_ERROR_LOG_BUFFER:
        buffer.data = static_cast<char*>(values[i]);
        break;
      case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES:
      case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES:
        buffer.size_option = &values[i];
        buffer.capacity = number;
        break;
      case CU_JIT_GLOBAL_SYMBOL_COUNT:
        if (number != 0) return PTXD_UNSUPPORTED("CU_JIT_GLOBAL_SYMBOL_NAMES");
        break;
      default:
        break;
    }
  }
  info_.Append("");
  errors_.Append("");
  return CUDA_SUCCESS;
}

CUresult JitLog::Fail(CUresult result, std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  if (errors_.used != 0) errors_.Append("\n");
  errors_.Append(message);
  return shim::Fail(result, "%.*s", static_cast<int>(message.size()), message.data());
}

void JitLog::AddTime(std::chrono::steady_clock::time_point start) {
  const std::chrono::duration<float, std::milli> time = std::chrono::steady_clock::now() - start;
  milliseconds_ += time.count();
  if (wall_time_ != nullptr) {
    std::memcpy(static_cast<void*>(wall_time_), &milliseconds_, sizeof milliseconds_);
  }
}

}  // namespace ptxd::shim
