#include "client/cli/files.h"

#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <format>
#include <random>
#include <set>
#include <system_error>

#include "client/common/posix.h"
#include "client/common/sha256.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

void Walk(const fs::path& folder, std::vector<Input>& found) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_directory(ignored)) {
      if (!entry->is_symlink(ignored)) Walk(entry->path(), found);
    } else if (strcasecmp(entry->path().extension().c_str(), ".ptx") == 0 &&
               !entry->is_other(ignored)) {
      found.push_back({.path = entry->path()});
    }
  }
  if (error) found.push_back({.path = folder, .problem = "cannot read it: " + error.message()});
}

// Zero or an errno.
int WriteThrough(const std::string& path, std::string_view bytes) {
  Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file && WriteAll(file.get(), bytes) == 0 && close(file.Release()) == 0 ? 0 : errno;
}

}  // namespace

std::vector<Input> FindInputs(const std::vector<std::string>& paths) {
  std::vector<Input> inputs;
  std::set<fs::path> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    std::vector<Input> found;
    if (fs::is_directory(path, error)) {
      Walk(path, found);
      std::ranges::sort(found, {}, &Input::path);
      if (found.empty()) found.push_back({.path = path, .problem = "it holds no .ptx file"});
    } else {
      found.push_back({.path = path});
    }
    for (Input& input : found) {
      const fs::path real = fs::canonical(input.path, error);
      if (!seen.insert(error ? fs::path(input.path) : real).second) continue;
      const uint64_t size = fs::file_size(input.path, error);
      input.size = error ? 0 : size;
      inputs.push_back(std::move(input));
    }
  }
  return inputs;
}

Result<SourceFile> SourceFile::Read(const std::string& path) {
  const auto unreadable = [] {
    return SystemError(ErrorKind::kRefused, "cannot read", "it", errno);
  };
  const Error too_large{ErrorKind::kRefused, std::string(kSourceTooLarge)};
  const Fd fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return unreadable();

  SourceFile file;
  std::error_code error;
  if (const uint64_t size = fs::file_size(path, error); !error) {
    if (size > kMaxSourceBytes) return too_large;
    file.text_.reserve(size);
  }
  std::array<char, 1 << 16> buffer;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(fd.get(), buffer.data(), buffer.size()))) {
    if (count < 0) return unreadable();
    if (file.text_.size() + count > kMaxSourceBytes) return too_large;
    file.text_.append(buffer.data(), count);
  }
  file.digest_ = Sha256(file.text_);
  return file;
}

Source SourceFile::source() const {
  return {.digest = digest_, .text = [this] { return std::string_view(text_); }};
}

std::optional<Error> WriteOutput(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  int failure = 0;
  if (path == "-") {
    failure = WriteAll(STDOUT_FILENO, bytes);
  } else if (fs::exists(status) && !fs::is_regular_file(status)) {
    failure = WriteThrough(path, bytes);
  } else {
    failure = ReplaceFile(path, bytes, O_DSYNC);
  }
  if (failure == 0) return std::nullopt;
  return SystemError(ErrorKind::kInternal, "cannot write", path, failure);
}

}  // namespace ptxd::client
