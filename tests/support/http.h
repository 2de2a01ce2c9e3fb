// An HTTP client for tests and benchmarks.
#pragma once

#include <string>

namespace ptxd::test {

struct HttpReply {
  // Zero if there was no answer.
  long status = 0;
  std::string headers;
  std::string body;
};

HttpReply HttpGet(const std::string& url, const char* method = "GET");

// The value of a sample such as `ptxd_calls_total{method="Warm",code="OK"}`, from the daemon whose
// Daemon::http is given. -1 if it has none.
double ReadMetric(const std::string& http, const std::string& sample);

}  // namespace ptxd::test
