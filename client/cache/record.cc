#include "client/cache/record.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "client/cache/entry.h"
#include "client/common/posix.h"
#include "client/common/text.h"
#include "client/sdk/ptxd.h"
#include "proto/object_info.h"

namespace ptxd::client {
namespace {

constexpr std::string_view kHeader = "# ptxd-record 1\n";
constexpr std::string_view kModule = "module";
constexpr std::array<std::string_view, 3> kLinkages = {"standalone", "importing", "resident"};

std::optional<RecordLine> ParseLine(const std::vector<std::string_view>& words) {
  RecordLine line{FromHex(words[0]).value_or("")};
  if (line.digest.size() != kKeyBytes) return std::nullopt;
  if (words.size() == 2 && words[1] == kModule) return line;
  if (words.size() < 3) return std::nullopt;
  TranslateRequest& request = line.request.emplace();
  request.linkage = std::ranges::find(kLinkages, words[1]) - kLinkages.begin();
  request.wave_mode = std::ranges::find(kWaveModes, words[2]) - kWaveModes.begin();
  if (request.linkage == kLinkages.size() || request.wave_mode == kWaveModes.size()) {
    return std::nullopt;
  }
  if (request.linkage != PTXD_LINKAGE_RESIDENT)
    request.kernels.assign(words.begin() + 3, words.end());
  return line;
}

bool IsWord(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

Result<std::vector<RecordLine>> ParseRecord(std::string_view text) {
  if (!text.starts_with(kHeader)) {
    return Error{ErrorKind::kRefused, "this list has a format that this release does not read"};
  }
  std::vector<RecordLine> lines;
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> words = Split(line, ' ');
    if (words.empty() || words[0].starts_with('#')) continue;
    std::optional<RecordLine> parsed = ParseLine(words);
    if (!parsed) {
      return Error{ErrorKind::kRefused,
                   "line " + std::to_string(std::count(text.begin(), line.begin(), '\n') + 1) +
                       " is neither 'DIGEST module' nor 'DIGEST LINKAGE WAVE_MODE KERNEL...'"};
    }
    lines.push_back(*std::move(parsed));
  }
  return lines;
}

std::string RecordedSourcePath(const std::string& list, std::string_view digest) {
  return list + ".sources/" + ToHex(digest) + ".ptx";
}

Result<Manifest> RecordingTransport::GetManifest(const Source& source) {
  Result<Manifest> manifest = inner_->GetManifest(source);
  if (manifest.ok() && manifest->diagnostics.empty()) Add(source, std::string(kModule));
  return manifest;
}

Result<Translation> RecordingTransport::Translate(const Source& source,
                                                  const TranslateRequest& request) {
  Result<Translation> translation = inner_->Translate(source, request);
  if (!translation.ok() || !translation->diagnostics.empty() ||
      request.format != PTXD_FORMAT_HSACO || !std::ranges::all_of(request.kernels, IsWord)) {
    return translation;
  }
  std::vector<std::string> words = {std::string(kLinkages[request.linkage]),
                                    std::string(kWaveModes[request.wave_mode])};
  if (request.linkage != PTXD_LINKAGE_RESIDENT) {
    words.insert(words.end(), request.kernels.begin(), request.kernels.end());
  } else if (const std::optional<ObjectInfo> info = ReadObjectInfo(translation->data)) {
    // For people: these come together whichever is launched.
    for (const KernelInfo& kernel : info->kernels) words.push_back(kernel.name);
  }
  Add(source, Join(words, " "));
  return translation;
}

void RecordingTransport::Add(const Source& source, const std::string& words) {
  std::optional<Error> error = AddLine(ToHex(source.digest) + " " + words + "\n");
  if (!error) error = SaveSource(source);
  if (error) unwritable_.Print(error->message);
}

// Processes that race may both add a line or the header, which does no harm.
std::optional<Error> RecordingTransport::AddLine(const std::string& line) const {
  const Fd file = OpenToAppend(list_);
  struct stat status{};
  int failure = file && fstat(file.get(), &status) == 0 ? 0 : errno;
  std::string text(status.st_size, '\0');
  if (!text.empty() && pread(file.get(), text.data(), text.size(), 0) < 0) failure = errno;
  if (failure == 0 && !text.empty() && !text.starts_with(kHeader)) {
    return Error{ErrorKind::kInternal,
                 "PTXD_RECORD names " + Printable(list_) + ", which holds something else"};
  }
  if (failure == 0 && memmem(text.data(), text.size(), line.data(), line.size()) == nullptr) {
    failure = Append(file, text.empty() ? std::string(kHeader) + line : line);
  }
  if (failure == 0) return std::nullopt;
  return SystemError(ErrorKind::kInternal, "cannot record to", list_, failure);
}

std::optional<Error> RecordingTransport::SaveSource(const Source& source) const {
  const std::string path = RecordedSourcePath(list_, source.digest);
  if (access(path.c_str(), F_OK) == 0) return std::nullopt;
  const Result<std::string_view> text = source.text();
  if (!text.ok()) return text.error();
  int failure = MakeFolders(path);
  if (failure == 0) failure = ReplaceFile(path, *text);
  if (failure == 0) return std::nullopt;
  return SystemError(ErrorKind::kInternal, "cannot record to", path, failure);
}

}  // namespace ptxd::client
