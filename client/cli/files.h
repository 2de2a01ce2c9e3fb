// The user's input and output files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/result.h"
#include "client/common/transport.h"

namespace ptxd::client {

struct Input {
  std::string path;
  uint64_t size = 0;
  // Why this folder gave no files. Empty for a file.
  std::string problem;
};

// A folder stands for the *.ptx files below it, sorted. Links to folders are followed only where
// they are named. Anything else is taken as a file. No file comes twice.
std::vector<Input> FindInputs(const std::vector<std::string>& paths);

// A file's bytes, hashed.
class SourceFile {
 public:
  // "-" is standard input. The error's message leaves the path out.
  static Result<SourceFile> Read(const std::string& path);

  // Holds while this object stays where it is.
  Source source() const;

 private:
  std::string text_;
  std::string digest_;
};

// A regular file appears whole or not at all. A device, a pipe or a link is written through, and
// "-" is standard output.
std::optional<Error> WriteOutput(const std::string& path, std::string_view bytes);

}  // namespace ptxd::client
