#include "server/base/text_files.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <cerrno>
#include <fstream>

#include "server/base/log.h"

namespace ptxd::server {
namespace {

constexpr size_t kMaxFileBytes = 16 << 20;

}  // namespace

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  std::ifstream file(path);
  std::string text;
  for (std::array<char, 8192> block{}; file && text.size() <= kMaxFileBytes;) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (!file.is_open() || file.bad()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (text.size() > kMaxFileBytes) {
    return absl::OutOfRangeError(path + " is larger than the limit of 16 MiB");
  }
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(path + " is binary or UTF-16, and must be UTF-8 text");
  }
  // Files that were joined have a byte order mark each.
  return absl::StrReplaceAll(text, {{"\xEF\xBB\xBF", ""}, {"\r\n", "\n"}, {"\r", "\n"}});
}

absl::Status WatchedFiles::Load() {
  tried_ = seen_ = Read();
  return tried_.ok() ? use_(*tried_) : tried_.status();
}

void WatchedFiles::Poll() {
  const Texts before = std::exchange(seen_, Read());
  if (seen_ != before || seen_ == tried_) return;
  tried_ = seen_;
  if (const absl::Status status = tried_.ok() ? use_(*tried_) : tried_.status(); status.ok()) {
    Log(LogLevel::kInfo, "reloaded " + what_);
  } else {
    Log(LogLevel::kWarning, absl::StrCat("kept the earlier ", what_, ": ", status.message()));
  }
}

WatchedFiles::Texts WatchedFiles::Read() const {
  std::vector<std::string> texts;
  for (const std::string& path : paths_) {
    absl::StatusOr<std::string> text = path.empty() ? "" : ReadTextFile(path);
    if (!text.ok()) return text.status();
    texts.push_back(*std::move(text));
  }
  return texts;
}

}  // namespace ptxd::server
