#include "client/cache/record.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "client/cache/entry.h"
#include "client/common/posix.h"
#include "client/common/text.h"
#include "client/sdk/ptxd.h"
#include "proto/object_info.h"

namespace ptxd::client {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kMagic = "ptxd-record";
constexpr std::string_view kVersion = "1";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kModule = "module";
constexpr std::array<std::string_view, 3> kLinkages = {"standalone", "importing", "resident"};

// Takes the first line off `text`.
std::string_view PopLine(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

Words WordsOf(std::string_view line) {
  // Lists that were joined have one in the middle.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  const auto is_space = [](unsigned char c) { return c <= ' '; };
  Words words;
  for (const char* at = line.begin(); at != line.end();) {
    const char* end = std::find_if(at, line.end(), is_space);
    if (end != at) words.emplace_back(at, end);
    at = std::find_if_not(end, line.end(), is_space);
  }
  return words;
}

Words WithoutComment(Words words) {
  words.erase(std::ranges::find(words, '#', [](std::string_view word) { return word[0]; }),
              words.end());
  return words;
}

// From the header, which only blank lines and comments may precede.
std::optional<std::string_view> FindVersion(std::string_view text) {
  while (!text.empty()) {
    const Words words = WordsOf(PopLine(text));
    if (words.size() >= 3 && words[0] == "#" && words[1] == kMagic) return words[2];
    if (!WithoutComment(words).empty()) break;
  }
  return std::nullopt;
}

bool HasLine(std::string_view text, const Words& words) {
  for (size_t at = 0; (at = text.find(words[0], at)) != text.npos; ++at) {
    std::string_view rest = text.substr(text.find_last_of("\r\n", at) + 1);
    if (WithoutComment(WordsOf(PopLine(rest))) == words) return true;
  }
  return false;
}

std::optional<RecordLine> ParseLine(const Words& words) {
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

bool LooksLikeRecord(std::string_view start) {
  // What is left of ASCII that was saved as UTF-16 or UTF-32.
  std::string narrow(start);
  std::erase_if(narrow, [](char c) { return c == '\0' || c == '\xFE' || c == '\xFF'; });
  return FindVersion(narrow).has_value();
}

Result<std::vector<RecordLine>> ParseRecord(std::string_view text) {
  if (const auto version = FindVersion(text); version != kVersion) {
    return Error{ErrorKind::kRefused,
                 !version && LooksLikeRecord(text)
                     ? "this list is UTF-16 or UTF-32 text. Save it as UTF-8"
                     : "this list has a format that this release does not read"};
  }
  std::vector<RecordLine> lines;
  for (size_t number = 1; !text.empty(); ++number) {
    const Words words = WithoutComment(WordsOf(PopLine(text)));
    if (words.empty()) continue;
    std::optional<RecordLine> parsed = ParseLine(words);
    if (!parsed) {
      return Error{ErrorKind::kRefused,
                   "line " + std::to_string(number) +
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
  if (failure == 0) {
    const bool has_header = FindVersion(text) == kVersion;
    if (!has_header && !WordsOf(text).empty()) {
      return Error{ErrorKind::kInternal,
                   "PTXD_RECORD names " + Printable(list_) + ", which holds something else"};
    }
    if (HasLine(text, WordsOf(line))) return std::nullopt;
    std::string added = text.empty() || text.ends_with('\n') ? "" : "\n";
    if (!has_header) added += Join(Words{"#", kMagic, kVersion}, " ") + "\n";
    failure = Append(file, added + line);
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
