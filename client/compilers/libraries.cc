// Wrappers around NVRTC and nvJitLink. The user's library does all of its usual work, so errors,
// logs and lowered names are its own. The cubin that it then hands over also holds the PTX.
#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "client/compilers/hooks.h"
#include "client/compilers/sources.h"
#include "client/fatbin/linkage.h"

namespace ptxd::compilers {
namespace {

// Stands for an argument that the wrapped function does not have.
using Unused = uintptr_t;

// Empty on failure.
std::string Fetch(const Originals& real, Call get_size, Call get, void* handle) {
  size_t size = 0;
  if (real(get_size, handle, &size) != 0 || size == 0) return "";
  std::string bytes(size, '\0');
  return real(get, handle, bytes.data()) == 0 ? bytes : "";
}

std::string ProgramImage(const Originals& real, void* program) {
  const std::string cubin = Fetch(real, Call::kGetCubinSize, Call::kGetCubin, program);
  if (cubin.empty()) return "";
  Sources sources;
  sources.Add("", Fetch(real, Call::kGetPtxSize, Call::kGetPtx, program));
  return sources.AddTo(cubin);
}

// With no image, the answer and the error are the library's.
int GiveSize(const Originals& real, void* handle, const std::string& image, size_t* size) {
  if (image.empty() || size == nullptr) return real(Call::kGetCubinSize, handle, size);
  *size = image.size();
  return 0;
}

int Give(const Originals& real, void* handle, const std::string& image, char* out) {
  if (image.empty() || out == nullptr) return real(Call::kGetCubin, handle, out);
  std::ranges::copy(image, out);
  return 0;
}

struct Link {
  struct Input {
    int type;
    std::string bytes;
    std::string name;
  };

  void Add(int type, std::string_view bytes, const char* name) {
    Input input{type, std::string(bytes), name != nullptr ? name : ""};
    if (!sources.Add(input.name, bytes)) without_ptx.push_back(std::move(input));
  }

  std::vector<std::string> options;
  Sources sources;
  std::vector<Input> without_ptx;
  // Once the link is complete, if there is PTX for all of it.
  std::string image;
};

// A handle is used by one thread at a time, so only the table needs the lock.
class Links {
 public:
  Link& operator[](void* handle) {
    const std::lock_guard lock(mutex_);
    return links_[handle];
  }

  void Erase(void* handle) {
    const std::lock_guard lock(mutex_);
    links_.erase(handle);
  }

 private:
  std::mutex mutex_;
  std::map<void*, Link> links_;
};

Links& links() {
  static auto* const links = new Links;
  return *links;
}

// nvJitLink gives a cubin or PTX for LTO-IR and never both, so this takes a second link.
std::string CompileToPtx(const Originals& real, const Link& link) {
  std::vector<const char*> options = {"-ptx"};
  for (const std::string& option : link.options) options.push_back(option.c_str());
  void* handle = nullptr;
  bool fine =
      real(Call::kCreate, &handle, static_cast<uint32_t>(options.size()), options.data()) == 0;
  for (const auto& [type, bytes, name] : link.without_ptx) {
    fine =
        fine && real(Call::kAddData, handle, type, bytes.data(), bytes.size(), name.c_str()) == 0;
  }
  fine = fine && real(Call::kComplete, handle) == 0;
  std::string ptx = fine ? Fetch(real, Call::kGetPtxSize, Call::kGetPtx, handle) : "";
  if (handle != nullptr) real(Call::kDestroy, &handle);
  return ptx;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int Ptxd_nvrtcGetCUBINSize(void* program, size_t* size, Unused, Unused, Unused,
                           const Originals& real) {
  return GiveSize(real, program, ProgramImage(real, program), size);
}

int Ptxd_nvrtcGetCUBIN(void* program, char* out, Unused, Unused, Unused, const Originals& real) {
  return Give(real, program, ProgramImage(real, program), out);
}

int Ptxd_nvJitLinkCreate(void** handle, uint32_t count, const char** options, Unused, Unused,
                         const Originals& real) {
  const int result = real(Call::kCreate, handle, count, options);
  if (result == 0) links()[*handle] = {.options = {options, options + count}};
  return result;
}

int Ptxd_nvJitLinkAddData(void* handle, int type, const char* data, size_t size, const char* name,
                          const Originals& real) {
  const int result = real(Call::kAddData, handle, type, data, size, name);
  if (result == 0) links()[handle].Add(type, {data, size}, name);
  return result;
}

int Ptxd_nvJitLinkAddFile(void* handle, int type, const char* path, Unused, Unused,
                          const Originals& real) {
  const int result = real(Call::kAddFile, handle, type, path);
  if (result == 0) links()[handle].Add(type, fatbin::Mapping(path).bytes(), path);
  return result;
}

int Ptxd_nvJitLinkComplete(void* handle, Unused, Unused, Unused, Unused, const Originals& real) {
  const int result = real(Call::kComplete, handle);
  if (result != 0) return result;
  Link& link = links()[handle];
  // To ask a link that makes PTX for its cubin would add an error to its log.
  if (std::ranges::count(link.options, "-ptx") > 0) return 0;
  if (link.without_ptx.empty() || link.sources.Add("", CompileToPtx(real, link))) {
    link.image = link.sources.AddTo(Fetch(real, Call::kGetCubinSize, Call::kGetCubin, handle));
  }
  return 0;
}

int Ptxd_nvJitLinkGetLinkedCubinSize(void* handle, size_t* size, Unused, Unused, Unused,
                                     const Originals& real) {
  return GiveSize(real, handle, links()[handle].image, size);
}

int Ptxd_nvJitLinkGetLinkedCubin(void* handle, char* out, Unused, Unused, Unused,
                                 const Originals& real) {
  return Give(real, handle, links()[handle].image, out);
}

int Ptxd_nvJitLinkDestroy(void** handle, Unused, Unused, Unused, Unused, const Originals& real) {
  if (handle != nullptr) links().Erase(*handle);
  return real(Call::kDestroy, handle);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace ptxd::compilers
