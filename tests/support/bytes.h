// Bytes that tests, benchmarks and the fake worker must agree on.
#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

#include "cache/key.h"

namespace ptxd::test {

// What Upload gives for this source.
inline std::string Digest(std::string_view source) {
  cache::Sha256 hasher;
  hasher.Add(source);
  return std::string(hasher.Finish().view());
}

// The start of one sequence that does not compress.
inline std::string Noise(size_t size) {
  std::string noise(size, '\0');
  std::minstd_rand random;
  for (char& byte : noise) byte = static_cast<char>(random());
  return noise;
}

}  // namespace ptxd::test
