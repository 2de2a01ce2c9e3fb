// The AMD GPUs that ptxd translates for, and the ways to spell them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ptxd {

enum class Family : uint8_t { kGcn5, kCdna1, kCdna2, kCdna3, kRdna1, kRdna2, kRdna3, kRdna4 };

struct Target {
  // The canonical name, such as "gfx90a".
  std::string_view name;
  Family family;

  bool is_rdna() const { return family >= Family::kRdna1; }
  unsigned wave_size() const { return is_rdna() ? 32 : 64; }
};

std::span<const Target> KnownTargets();

// Takes "gfx90a", "gfx90a:sramecc+:xnack-" and either after "amdgcn-amd-amdhsa--". Null if unknown.
const Target* FindTarget(std::string_view spelling);

// The message for a spelling that FindTarget refuses. It lists the known targets.
std::string UnknownTargetMessage(std::string_view spelling);

}  // namespace ptxd
