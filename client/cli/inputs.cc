#include "client/cli/inputs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "client/cache/record.h"
#include "client/cli/files.h"
#include "client/cli/report.h"
#include "client/common/posix.h"
#include "client/common/sha256.h"
#include "client/common/text.h"
#include "client/fatbin/elf.h"
#include "client/fatbin/scan.h"

namespace ptxd::client {
namespace {

namespace fs = std::filesystem;

constexpr size_t kShortDigest = 12;
// Of a file, to tell its kind.
constexpr size_t kSampleBytes = 4096;
constexpr int kMostFinalNewlines = 4;

bool HasPtxName(const fs::path& path) { return strcasecmp(path.extension().c_str(), ".ptx") == 0; }

// As in a root that is mounted for use.
bool IsKernelFolder(const fs::path& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 &&
         (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC);
}

bool LeadsToFileIn(const fs::path& link, const fs::path& root) {
  std::error_code error;
  const fs::path real = fs::canonical(link, error);
  return !error && std::ranges::mismatch(root, real).in1 == root.end() &&
         fs::is_regular_file(real, error);
}

class Finder {
 public:
  explicit Finder(uint32_t capability) : capability_(capability) {}

  void AddNamed(const std::string& path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) return AddFile(path, /*named=*/true);
    const size_t before = inputs_.size() + repeats_;
    Walk(path, fs::canonical(path, error));
    if (inputs_.size() + repeats_ == before) {
      Refuse(path, "no PTX", "it holds no .ptx file and no binary with PTX");
    }
  }

  std::vector<Input> Finish() && { return std::move(inputs_); }

 private:
  void Refuse(const std::string& name, std::string cause, std::string message) {
    inputs_.push_back(
        {.name = name,
         .problem = Diagnostic{.message = std::move(message), .cause = std::move(cause)}});
  }

  // What a link inside the root leads to is found under its own name, unless that does not say PTX.
  void Walk(const fs::path& folder, const fs::path& root) {
    std::error_code error;
    std::vector<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      entries.push_back(*entry);
    }
    if (error) Refuse(folder, "unreadable", "cannot read it: " + error.message());
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (entry.is_symlink(error)) {
        if (HasPtxName(entry) && LeadsToFileIn(entry, root)) AddFile(entry.path(), false);
      } else if (entry.is_directory(error)) {
        if (!IsKernelFolder(entry)) Walk(entry, root);
      } else if (entry.is_regular_file(error)) {
        AddFile(entry.path(), false);
      }
    }
  }

  void AddFile(const std::string& path, bool named) {
    struct stat status{};
    // A pipe can be read only once.
    if (path == "-" || stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) {
      return inputs_.push_back({.name = path, .file = path});
    }
    const std::pair identity(status.st_dev, status.st_ino);
    if (seen_.contains(identity)) return void(++repeats_);
    const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string start(kSampleBytes, '\0');
    const size_t before = inputs_.size();
    if (!file || read(file.get(), start.data(), start.size()) < 0) {
      Refuse(path, "unreadable",
             SystemError(ErrorKind::kRefused, "cannot read", "it", errno).message);
    } else if (fatbin::IsBinary(start)) {
      // A thin archive's members are files of their own.
      if (!named && start.starts_with(fatbin::kThinArchiveMagic)) return;
      AddBinary(path, fatbin::Bytes(file.get(), status.st_size), named);
    } else if (named && LooksLikeRecord(start)) {
      AddList(path);
    } else if (named || HasPtxName(path)) {
      inputs_.push_back(
          {.name = path, .file = path, .size = static_cast<uint64_t>(status.st_size)});
    }
    if (inputs_.size() > before) seen_.insert(identity);
  }

  void AddBinary(const std::string& path, const fatbin::Bytes& bytes, bool named) {
    if (const auto header = bytes.Get<Elf64_Ehdr>(bytes.all(), 0, "header");
        header.ok() && header->e_ident[EI_MAG0] == ELFMAG0 && header->e_machine == EM_CUDA) {
      return Refuse(path, "cubins only", "this is a cubin: " + fatbin::NoPtx().message);
    }
    size_t modules = 0;
    size_t without_ptx = 0;
    const auto error = fatbin::ForEachModule(bytes, capability_, [&](fatbin::Module module) {
      ++modules;
      if (module.parts.empty()) return void(++without_ptx);
      Input& input = inputs_.emplace_back(path + module.label, path, std::move(module.parts));
      for (const fatbin::Entry& part : input.parts) input.size += part.size;
    });
    if (error) {
      Refuse(path, "damaged binary", error->message);
    } else if (without_ptx > 0) {
      const std::string part =
          without_ptx == modules
              ? ""
              : "in " + std::to_string(without_ptx) + " of its " + Count(modules, "module") + ", ";
      Refuse(path, "cubins only", part + fatbin::NoPtx().message);
    } else if (modules == 0 && named) {
      Refuse(path, "no PTX",
             "this is a cubin or another binary with no fatbin, and so it holds no PTX");
    }
  }

  void AddList(const std::string& path) {
    const Result<std::string> text = ReadText(path);
    if (!text.ok()) return Refuse(path, "unreadable", text.error().message);
    const Result<std::vector<RecordLine>> lines = ParseRecord(*text);
    if (!lines.ok()) return Refuse(path, "damaged list", lines.error().message);
    std::vector<Usage> usage;
    std::set<std::string> launched;
    for (const auto& [digest, request] : *lines) {
      if (!request) continue;
      usage.push_back({digest, request->wave_mode, Output{request->linkage, request->kernels}});
      launched.insert(digest);
    }
    std::vector<Input> modules = InputsInUse(usage);
    for (const RecordLine& line : *lines) {
      if (!launched.insert(line.digest).second) continue;
      modules.push_back({.digest = line.digest, .outputs = std::vector<Output>()});
    }
    for (Input& input : modules) {
      input.name = input.file = RecordedSourcePath(path, input.digest);
      inputs_.push_back(std::move(input));
    }
  }

  const uint32_t capability_;
  std::vector<Input> inputs_;
  std::set<std::pair<dev_t, ino_t>> seen_;
  size_t repeats_ = 0;
};

// Undoes what an editor or a checkout does to a text. Nothing unless that gives the digest.
std::optional<std::string> AsRecorded(std::string_view saved, const std::string& digest) {
  if (saved.starts_with("\xEF\xBB\xBF")) saved.remove_prefix(3);
  std::string text(fatbin::TrimPtx(saved));
  std::erase(text, '\r');
  text.erase(text.find_last_not_of('\n') + 1);
  for (int newlines = 0; newlines <= kMostFinalNewlines; ++newlines, text += '\n') {
    if (Sha256(text) == digest) return text;
  }
  return std::nullopt;
}

Result<std::string> ReadInput(const Input& input) {
  if (input.file.empty()) return Error{ErrorKind::kRefused, "the daemon no longer has its PTX"};
  if (input.parts.empty()) {
    Result<std::string> text = ReadText(input.file);
    // A list's sources are the very bytes that were hashed.
    if (text.ok() && input.digest.empty()) text->resize(fatbin::TrimPtx(*text).size());
    return text;
  }
  const Fd file(open(input.file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) < 0) {
    return SystemError(ErrorKind::kRefused, "cannot read", "it", errno);
  }
  return fatbin::ReadPtx(fatbin::Bytes(file.get(), status.st_size), input.parts);
}

}  // namespace

Result<std::vector<Input>> FindInputs(const std::vector<std::string>& paths) {
  const Result<uint32_t> capability = fatbin::ComputeCapability();
  if (!capability.ok()) return Error{ErrorKind::kInvalidArgument, capability.error().message};
  Finder finder(*capability);
  for (const std::string& path : paths) finder.AddNamed(path);
  return std::move(finder).Finish();
}

std::vector<Input> InputsInUse(std::span<const Usage> usage) {
  struct Module {
    Input input;
    std::set<Output> outputs;
    bool whole = false;
    uint64_t uses = 0;
  };
  std::vector<Module> modules;
  std::map<std::pair<std::string, uint32_t>, size_t> indices;
  for (const Usage& one : usage) {
    const auto [index, is_new] = indices.try_emplace({one.digest, one.wave_mode}, modules.size());
    if (is_new) modules.push_back({{.digest = one.digest, .wave_mode = one.wave_mode}});
    Module& module = modules[index->second];
    module.uses += one.uses;
    module.whole |= !one.output;
    if (one.output) module.outputs.insert(*one.output);
  }
  std::ranges::stable_sort(modules, std::greater(), &Module::uses);
  std::vector<Input> inputs;
  for (Module& module : modules) {
    Input& input = inputs.emplace_back(std::move(module.input));
    input.name = ToHex(input.digest).substr(0, kShortDigest);
    input.size = module.outputs.size();
    if (!module.whole) input.outputs.emplace(module.outputs.begin(), module.outputs.end());
  }
  return inputs;
}

std::string CountInputs(std::span<const Input> inputs) {
  const bool plain = std::ranges::all_of(
      inputs, [](const Input& input) { return input.parts.empty() && input.digest.empty(); });
  return Count(inputs.size(), plain && !inputs.empty() ? "file" : "module");
}

Result<InputSource> InputSource::Open(const Input& input) {
  InputSource opened(input);
  if (!input.digest.empty()) return opened;
  const Result<std::string_view> text = opened.Text();
  if (!text.ok()) return text.error();
  opened.digest_ = Sha256(*text);
  return opened;
}

Source InputSource::source() {
  return {.digest = digest_, .text = [this] { return Text(); }};
}

Result<std::string_view> InputSource::Text() {
  if (!text_) {
    Result<std::string> text = ReadInput(*input_);
    if (!text.ok()) return text.error();
    if (!digest_.empty() && Sha256(*text) != digest_) {
      text_ = AsRecorded(*text, digest_);
      if (!text_) return Error{ErrorKind::kRefused, "it has changed since it was recorded"};
    } else {
      text_ = std::move(*text);
    }
  }
  return std::string_view(*text_);
}

}  // namespace ptxd::client
