// The daemon's log: one line for each event, on standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace ptxd::server {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };

struct LogOptions {
  LogLevel level = LogLevel::kInfo;
  bool json = true;
};

struct LogField {
  std::string_view name;
  // Any bytes. An empty text is left out.
  std::variant<std::string, int64_t, double> value;
};

// Comes before the rest, once. It also takes over Abseil's warnings and errors, which are those of
// the cache and of gRPC. Their lesser messages are dropped, as gRPC's can hold headers.
void StartLog(LogOptions options);

bool IsLogged(LogLevel level);
// Never waits. While nobody reads the log, lines past 4 MiB are dropped and counted.
void Log(LogLevel level, std::string_view message, const std::vector<LogField>& fields = {});
// Waits for up to a second.
void FlushLog();

}  // namespace ptxd::server
