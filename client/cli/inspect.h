// Whether a program can run on the shims, judged from its files without running it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd::client {

// Why none of the program's own kernels can run, and what to do. Its libraries do not count, since
// it may never call them. A script, or a file that cannot be read, has no obstacle.
std::optional<std::string> FindObstacle(const std::string& program, uint32_t capability);

struct Finding {
  // For scripts: "missing library", "library not replaced", "functions lacked", "static runtime",
  // "cubins only" or "damaged binary".
  std::string cause;
  // The program, or the library of it that this is about.
  std::string file;
  // The libraries or functions concerned.
  std::vector<std::string> names;
  std::string message;
  // Otherwise it matters only if the program takes that path.
  bool certain = false;
};

struct Inspection {
  struct Runtime {
    std::string file;
    // "shared", "static" or "stripped".
    std::string kind;
    // Zero if it cannot be told.
    int major = 0;
  };

  // "yes", "perhaps" or "no".
  std::string_view verdict() const;

  std::string file;
  // Whether it or its libraries link any part of CUDA.
  bool uses_cuda = false;
  std::vector<Runtime> runtimes;
  std::vector<Finding> findings;
};

// Covers a dynamically linked program or library, and the libraries that it would start with under
// `run`, but not those that it opens later. Gives nothing for any other file.
std::optional<Inspection> Inspect(const std::string& root, const std::string& file,
                                  uint32_t capability);

}  // namespace ptxd::client
