// Gathers the PTX of a compiler's or linker's inputs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ptxd::compilers {

class Sources {
 public:
  // Takes PTX, or any binary that holds it. Returns false, and takes nothing, if the input is of
  // another kind or has code with no PTX.
  bool Add(std::string_view name, std::string_view input);

  // Adds all that it took to a cubin, as one source.
  std::string AddTo(std::string_view cubin) const;

 private:
  std::vector<std::string> texts_;
  bool has_device_runtime_ = false;
};

}  // namespace ptxd::compilers
