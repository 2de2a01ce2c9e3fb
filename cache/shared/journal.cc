#include "cache/shared/journal.h"

#include "cache/shared/object.h"

namespace ptxd::cache {
namespace {

constexpr std::string_view kFormat = "ptxd-outbox 1";

}  // namespace

std::vector<std::string> Journal::Read() const {
  std::vector<std::string> names;
  std::ifstream file(path_);
  for (std::string line; std::getline(file, line);) {
    if (KeyOfObject(line)) names.push_back(line);
  }
  return names;
}

void Journal::Replace(std::span<const std::string_view> names) {
  std::string text = std::string(kFormat) + '\n';
  for (const std::string_view name : names) {
    if (text.size() + name.size() < max_bytes_) text.append(name) += '\n';
  }
  const std::string fresh = path_.string() + ".new";
  std::error_code ignored;
  if (std::ofstream(fresh) << text << std::flush) {
    std::filesystem::rename(fresh, path_, ignored);
    bytes_ = text.size();
  }
  std::filesystem::remove(fresh, ignored);
  file_ = std::ofstream(path_, std::ios::app);
  count_ = names.size();
}

void Journal::Append(std::string_view name) {
  ++count_;
  if (bytes_ + name.size() >= max_bytes_) return;
  bytes_ += name.size() + 1;
  // The disk may have room again.
  if (!file_) (file_ = std::ofstream(path_, std::ios::app)) << '\n';
  file_ << name << '\n' << std::flush;
}

}  // namespace ptxd::cache
