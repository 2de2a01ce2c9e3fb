// What a client asks of a daemon, free of gRPC and Protobuf. proto/*.proto explain the fields.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "client/common/result.h"

namespace ptxd::client {

// The daemon's limit too.
inline constexpr size_t kMaxSourceBytes = size_t{512} << 20;
inline constexpr std::string_view kSourceTooLarge = "the PTX is larger than the limit of 512 MiB";

// By their numbers.
inline constexpr std::array<std::string_view, 3> kWaveModes = {"auto", "paired", "sparse"};

struct Diagnostic {
  uint32_t line = 0;
  uint32_t column = 0;
  std::string message;
  std::string excerpt;
  uint32_t excerpt_column = 0;
  std::string hint;
  std::string cause;

  static auto Fields(auto& d) {
    return std::tie(d.line, d.column, d.message, d.excerpt, d.excerpt_column, d.hint, d.cause);
  }
};

struct KernelFailure {
  std::string kernel;
  std::vector<Diagnostic> diagnostics;

  static auto Fields(auto& f) { return std::tie(f.kernel, f.diagnostics); }
};

struct Manifest {
  struct Kernel {
    std::string name;
    uint32_t unit = 0;
    bool resident = false;
    std::vector<Diagnostic> diagnostics;

    static auto Fields(auto& k) { return std::tie(k.name, k.unit, k.resident, k.diagnostics); }
  };

  struct Variable {
    std::string name;
    uint64_t size = 0;
    bool managed = false;

    static auto Fields(auto& v) { return std::tie(v.name, v.size, v.managed); }
  };

  std::string fingerprint;
  std::vector<Diagnostic> diagnostics;
  std::vector<Kernel> kernels;
  std::vector<Variable> variables;
  bool has_resident_unit = false;
  uint32_t ptx_version = 0;
  uint32_t sm_version = 0;

  static auto Fields(auto& m) {
    return std::tie(m.fingerprint, m.diagnostics, m.kernels, m.variables, m.has_resident_unit,
                    m.ptx_version, m.sm_version);
  }
};

struct TranslateRequest {
  // Canonical.
  std::string target;
  std::vector<std::string> kernels;
  // The numbers of ptxd.v1's enums, which ptxd.h shares.
  uint32_t wave_mode = 0;
  uint32_t linkage = 0;
  uint32_t format = 0;
  // Changes nothing in the answer, so it belongs in no key.
  bool compile_ahead = false;

  static auto Fields(auto& r) {
    return std::tie(r.target, r.kernels, r.wave_mode, r.linkage, r.format, r.compile_ahead);
  }
};

struct Translation {
  std::string fingerprint;
  bool cached = false;
  uint32_t kernels_translated = 0;
  std::vector<Diagnostic> diagnostics;
  std::vector<KernelFailure> failures;
  std::string data;

  bool refused() const { return !diagnostics.empty() || !failures.empty(); }

  static auto Fields(auto& t) {
    return std::tie(t.fingerprint, t.cached, t.kernels_translated, t.diagnostics, t.failures,
                    t.data);
  }
};

struct Source {
  std::string digest;
  // Called only if the daemon does not know the digest. The bytes outlive the request.
  std::function<Result<std::string_view>()> text;
};

// Safe to call from many threads. What is wrong with the PTX is part of a successful result.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual Result<Manifest> GetManifest(const Source& source) = 0;
  virtual Result<Translation> Translate(const Source& source, const TranslateRequest& request) = 0;
  // The daemon's fingerprint, for one who holds the answer to `request` or, if that has no target,
  // the manifest. Makes one short try.
  virtual Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) = 0;
};

}  // namespace ptxd::client
