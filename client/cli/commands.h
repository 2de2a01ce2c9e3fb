// The commands of ptxctl. Each prints its own results and errors, and returns the exit status.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "client/common/settings.h"
#include "client/common/transport.h"

namespace ptxd::client {

class GrpcTransport;

struct TranslateOptions {
  std::string file;
  std::string output;
  TranslateRequest request;
};

// For the commands that take many files.
struct BatchOptions {
  std::vector<std::string> paths;
  // In place of paths: what the daemon's clients use.
  bool from_cache = false;
  // Canonical and distinct.
  std::vector<std::string> targets;
  // If absent, that of the recorded use, or else auto.
  std::optional<uint32_t> wave_mode;
  bool json = false;
};

int RunTranslate(Transport& transport, const TranslateOptions& options);
int RunWarm(GrpcTransport& transport, const BatchOptions& options);
int RunExport(GrpcTransport& transport, const BatchOptions& options, const std::string& output);
int RunExplain(GrpcTransport& transport, const TranslateOptions& options, bool json);
int RunDoctor(const Settings& settings, const std::string& root, bool json);
int RunCheck(Transport& transport, const std::string& root, const BatchOptions& options);
int RunStats(GrpcTransport& transport, bool json);

}  // namespace ptxd::client
