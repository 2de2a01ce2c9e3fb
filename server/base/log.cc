#include "server/base/log.h"

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_entry.h>
#include <absl/log/log_sink_registry.h>
#include <absl/strings/str_cat.h>
#include <absl/synchronization/mutex.h>
#include <absl/time/clock.h>
#include <unistd.h>

#include <array>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

namespace ptxd::server {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxWaitingBytes = 4 << 20;
constexpr size_t kLongestValue = 4096;
constexpr std::array kLevelNames = {"debug", "info", "warning", "error"};

// As ASCII, so that no text can end a line or steer a terminal.
std::string Dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json ToJson(const std::string& text) { return text.substr(0, kLongestValue); }
Json ToJson(auto number) { return number; }

class Writer final : public absl::LogSink {
 public:
  explicit Writer(LogOptions options) : options(options) {
    std::thread([this] { Serve(); }).detach();
  }

  void Add(LogLevel level, std::string_view message, const std::vector<LogField>& fields) {
    const std::string line = Format(level, message, fields);
    const absl::MutexLock lock(mutex_);
    if (waiting_.size() > kMaxWaitingBytes) {
      ++dropped_;
    } else {
      waiting_ += line;
    }
  }

  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() < absl::LogSeverity::kWarning) return;
    const bool warns = entry.log_severity() == absl::LogSeverity::kWarning;
    Log(warns ? LogLevel::kWarning : LogLevel::kError, entry.text_message());
  }

  void Flush() override {
    const auto is_done = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return waiting_.empty() && !writing_;
    };
    mutex_.LockWhenWithTimeout(absl::Condition(&is_done), absl::Seconds(1));
    mutex_.unlock();
  }

  const LogOptions options;

 private:
  std::string Format(LogLevel level, std::string_view message,
                     const std::vector<LogField>& fields) const {
    const std::string time =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone());
    const char* name = kLevelNames[static_cast<size_t>(level)];
    Json event = {{"time", time}, {"level", name}, {"message", ToJson(std::string(message))}};
    std::string text = absl::StrCat(time, " ", name, " ", Dump(event["message"]));
    for (const LogField& field : fields) {
      Json value = std::visit([](const auto& it) { return ToJson(it); }, field.value);
      if (value.is_string() && value.get_ref<const std::string&>().empty()) continue;
      if (!options.json) absl::StrAppend(&text, " ", field.name, "=", Dump(value));
      event[field.name] = std::move(value);
    }
    return (options.json ? Dump(event) : text) + '\n';
  }

  [[noreturn]] void Serve() {
    const auto has_lines = [this]()
                               ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !waiting_.empty(); };
    for (mutex_.lock();; writing_ = false) {
      mutex_.Await(absl::Condition(&has_lines));
      std::string lines = std::exchange(waiting_, {});
      if (const int64_t dropped = std::exchange(dropped_, 0); dropped > 0) {
        lines += Format(LogLevel::kWarning, "the log was not read in time", {{"dropped", dropped}});
      }
      writing_ = true;
      mutex_.unlock();
      // Not through stdio, whose lock the exit would wait for.
      for (std::string_view rest = lines; !rest.empty();) {
        const ssize_t count = write(STDERR_FILENO, rest.data(), rest.size());
        if (count <= 0) break;
        rest.remove_prefix(count);
      }
      mutex_.lock();
    }
  }

  absl::Mutex mutex_;
  std::string waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  bool writing_ ABSL_GUARDED_BY(mutex_) = false;
};

// Never destroyed: libraries log until the process ends.
Writer* writer = nullptr;

}  // namespace

void StartLog(LogOptions options) {
  writer = new Writer(options);
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(writer);
}

bool IsLogged(LogLevel level) { return writer != nullptr && level >= writer->options.level; }

void Log(LogLevel level, std::string_view message, const std::vector<LogField>& fields) {
  if (IsLogged(level)) writer->Add(level, message, fields);
}

void FlushLog() { writer->Flush(); }

}  // namespace ptxd::server
