// CUDA_VISIBLE_DEVICES.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::shim {

// "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", as CUDA's tools print these 16 bytes.
std::string FormatUuid(std::string_view bytes);

// The indices into `uuids`, of 16 bytes each, that the list names, in its order. An entry is an
// index, or a prefix of one GPU's UUID as CUDA or ROCm prints it. The list ends before the first
// entry that names no GPU. Nothing if it names one GPU twice.
std::optional<std::vector<int>> SelectDevices(std::string_view list,
                                              std::span<const std::string> uuids);

// Takes a variable out of the environment for as long as this lives. Unlike with unsetenv and
// setenv, nothing moves or is freed under another thread's getenv.
class HiddenVariable {
 public:
  explicit HiddenVariable(std::string_view name);
  ~HiddenVariable();
  HiddenVariable(const HiddenVariable&) = delete;
  HiddenVariable& operator=(const HiddenVariable&) = delete;

 private:
  char* entry_ = nullptr;
};

}  // namespace ptxd::shim
