#include "cache/shared/journal.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "cache/files.h"
#include "cache/shared/object.h"

namespace ptxd::cache {
namespace {

constexpr std::string_view kFormat = "ptxd-outbox 1\n";

}  // namespace

absl::StatusOr<std::vector<std::string>> Journal::Read() {
  if (absl::Status status = CheckMadeByUs(path_, kFormat); !status.ok()) return status;
  const auto text = ReadFile(path_);
  if (!text.ok() && !absl::IsNotFound(text.status())) return text.status();
  was_read_ = true;
  std::vector<std::string> names;
  for (const std::string_view line : absl::StrSplit(text.value_or(""), '\n')) {
    if (ObjectName::Parse(line)) names.emplace_back(line);
  }
  return names;
}

void Journal::Replace(std::span<const std::string_view> names) {
  if (!was_read_) return;
  std::string text(kFormat);
  for (const std::string_view name : names) {
    if (text.size() + name.size() < max_bytes_) text.append(name) += '\n';
  }
  is_behind_ = !CheckMadeByUs(path_, kFormat).ok() || !ReplaceFile(path_, text).ok();
  bytes_ = text.size();
  count_ = names.size();
}

void Journal::Append(std::string_view name) {
  ++count_;
  if (is_behind_ || bytes_ + name.size() >= max_bytes_) return;
  bytes_ += name.size() + 1;
  is_behind_ = !AppendToFile(path_, absl::StrCat(name, "\n")).ok();
}

}  // namespace ptxd::cache
