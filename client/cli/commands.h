// The commands of ptxctl. Each prints its own results and errors, and returns the exit status.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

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
  // Canonical and distinct.
  std::vector<std::string> targets;
  uint32_t wave_mode = 0;
  bool json = false;
};

int RunTranslate(Transport& transport, const TranslateOptions& options);
int RunWarm(GrpcTransport& transport, const BatchOptions& options);
int RunCheck(Transport& transport, const BatchOptions& options);
int RunStats(GrpcTransport& transport, bool json);

}  // namespace ptxd::client
