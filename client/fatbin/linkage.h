// How a program or library comes by the CUDA runtime.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "client/fatbin/bytes.h"
#include "client/fatbin/elf_view.h"

namespace ptxd::fatbin {

// A regular file, mapped whole. Empty if it cannot be read.
class Mapping {
 public:
  explicit Mapping(const std::string& path);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

struct StaticRuntime {
  // As loader::RuntimeVersion gives it. Zero if the file is stripped of the runtime's names.
  int major = 0;
};

std::optional<StaticRuntime> FindStaticRuntime(std::string_view file);

// Why `ptxctl run` cannot put our runtime in its place, and what to do. Empty if it can.
std::string DescribeObstacle(const StaticRuntime& runtime, std::string_view path);

}  // namespace ptxd::fatbin
