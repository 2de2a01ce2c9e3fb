// From the paths that a user names to the PTX modules that they stand for.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/result.h"
#include "client/common/transport.h"
#include "client/fatbin/fatbin.h"
#include "client/transport/grpc_transport.h"

namespace ptxd::client {

// One module. Nothing of it has been read.
struct Input {
  // For messages.
  std::string name;
  // Empty if only the daemon has the PTX.
  std::string file;
  // Where it lies in a binary. Empty if the file is the PTX.
  std::vector<fatbin::Entry> parts;
  // A measure of the work that it takes.
  uint64_t size = 0;
  // If set, there is no module, and this is why.
  std::optional<Diagnostic> problem;

  // These are known for what a list or the daemon names.
  std::string digest;
  std::optional<uint32_t> wave_mode;
  std::optional<std::vector<Output>> outputs;
};

// A file is PTX, a binary with fatbins or a PTXD_RECORD list. A folder stands for the binaries and
// *.ptx files below it, sorted, and no link leads out of it. No file comes twice.
Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths);

// One for each source and wave mode, the most used first, and else in the order given.
std::vector<Input> InputsInUse(std::span<const Usage> usage);

// "3 files", or "3 modules" if they are not all PTX files.
std::string CountInputs(std::span<const Input> inputs);

// An input's text and digest. If the digest is known, the text is read only when it is wanted.
class InputSource {
 public:
  // Errors leave the name out.
  static Result<InputSource> Open(const Input& input);

  // Holds while this object and the input stay where they are.
  Source source();

 private:
  explicit InputSource(const Input& input) : input_(&input), digest_(input.digest) {}
  Result<std::string_view> Text();

  const Input* input_;
  std::string digest_;
  std::optional<std::string> text_;
};

}  // namespace ptxd::client
