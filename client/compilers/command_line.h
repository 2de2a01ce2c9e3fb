// The command lines of nvcc, ptxas and nvlink, which share one syntax.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::compilers {

class CommandLine {
 public:
  // Takes the words after the program's name, and reads the files that --options-file names.
  explicit CommandLine(const std::vector<std::string>& words);

  // An option has a short name such as "-o", and a long one such as "--output-file".
  bool Has(std::string_view name, std::string_view long_name) const;
  std::vector<std::string> Values(std::string_view name, std::string_view long_name) const;

  // The words that are not options, nor the output's name. The values of other options may be
  // among them.
  std::vector<std::string> Operands() const;

 private:
  std::vector<std::string> words_;
};

// What to add to nvcc's arguments if they would build kernels into a program, object or fatbin as
// machine code alone. `capability` is that of the device, for -arch=native.
std::vector<std::string> OptionsForPtx(const CommandLine& nvcc, uint32_t capability);

}  // namespace ptxd::compilers
