// What `ptxctl run` and the loader module agree on. Paths start at the top of the installed tree.
#pragma once

#include <cstdint>
#include <string_view>

namespace ptxd::loader {

inline constexpr std::string_view kShimFolder = "/lib/shim";

// For LD_AUDIT. The dynamic loader puts the processor's kind in place of the token, so that a
// 32-bit program finds a module that it can load, and does not complain.
inline constexpr std::string_view kModule = "/libexec/ptxd/loader/${PLATFORM}.so";

// In GLIBC_TUNABLES: the spare static TLS of each thread, and what `run` adds to glibc's default.
inline constexpr std::string_view kTlsTunable = "glibc.rtld.optional_static_tls=";
inline constexpr uint64_t kDefaultSpareTls = 512;
inline constexpr uint64_t kExtraTls = 4096;

}  // namespace ptxd::loader
