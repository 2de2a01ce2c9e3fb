#include "client/shim/image.h"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "client/fatbin/cubin.h"
#include "client/fatbin/device_runtime.h"
#include "client/fatbin/elf.h"
#include "client/fatbin/scan.h"
#include "client/shim/driver.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// Keeps a mistaken path, such as that of a device, from taking all memory.
constexpr size_t kMaxFileBytes = size_t{1} << 30;

constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";

struct Wrapper {
  char magic[4];
  int32_t version;
  const char* fatbin;
  // In version 2, whose own fatbin is machine code linked from these. Ends with null.
  const char* const* objects;
};

// The PTX of one module, not yet read.
struct Found {
  fatbin::Bytes bytes;
  std::vector<fatbin::Entry> parts;
};

// Reads no further than a NUL, which may end the image.
std::string_view StartOf(const Image& image) {
  return {image.data, strnlen(image.data, std::min<size_t>(image.size.value_or(4), 4))};
}

// In the order of their addresses, which is their order in the file, where `warm` finds them.
client::Result<Found> FindInMemory(std::vector<const char*> fatbins) {
  std::ranges::sort(fatbins);
  std::vector<fatbin::Entry> parts;
  size_t end = 0;
  for (const char* start : fatbins) {
    const fatbin::Bytes bytes = fatbin::FatbinAt(start);
    auto one = fatbin::ReadFatbin(bytes, bytes.all(), driver().capability);
    if (!one.ok()) return one.error();
    const size_t offset = start - fatbins.front();
    end = offset + one->size;
    if (!one->ptx) continue;
    parts.push_back(*one->ptx);
    parts.back().stored.offset += offset;
  }
  return Found{fatbin::Bytes({fatbins.front(), end}), std::move(parts)};
}

client::Result<Found> FindInWrapper(const char* start) {
  Wrapper wrapper;
  std::memcpy(&wrapper, start, sizeof wrapper);
  if (wrapper.version < 1 || wrapper.version > 2 || wrapper.fatbin == nullptr) {
    return fatbin::Refuse("the fatbin's wrapper is damaged");
  }
  std::vector<const char*> fatbins;
  for (auto* next = wrapper.version == 2 ? wrapper.objects : nullptr; next && *next; ++next) {
    fatbins.push_back(*next);
  }
  if (fatbins.empty()) fatbins.push_back(wrapper.fatbin);
  return FindInMemory(std::move(fatbins));
}

client::Result<Found> FindInFile(std::string_view file) {
  Found found{fatbin::Bytes(file)};
  const auto error = ForEachModule(found.bytes, driver().capability, [&](fatbin::Module module) {
    found.parts.insert(found.parts.end(), module.parts.begin(), module.parts.end());
  });
  if (error) return *error;
  return found;
}

client::Result<Found> Find(const Image& image) {
  if (image.size) return FindInFile({image.data, *image.size});
  if (StartOf(image) == kWrapperMagic) return FindInWrapper(image.data);
  if (StartOf(image) == fatbin::kMagic) return FindInMemory({image.data});
  return FindInFile(fatbin::CubinAt(image.data));
}

CUresult Refuse(const Image& image, JitLog& log, CUresult result, const client::Error& error) {
  return log.Fail(result, Printable(NameOf(image)) + ": error: " + error.message);
}

}  // namespace

std::string NameOf(const Image& image) {
  if (!image.name.empty()) return image.name;
  const std::string_view start = StartOf(image);
  if (start == fatbin::kElfMagic) return "<cubin>";
  if (start != kWrapperMagic && start != fatbin::kMagic) return "<ptx>";
  Dl_info file{};
  if (dladdr(image.data, &file) == 0) return "<fatbin>";
  return "<fatbin in " + std::string(file.dli_fname) + ">";
}

// A wrapper holds pointers, so one that was read from a file means nothing.
bool IsText(const Image& image) {
  return !fatbin::IsBinary(StartOf(image)) && (image.size || StartOf(image) != kWrapperMagic);
}

CUresult CheckCapability(const Image& image, uint32_t sm, JitLog& log) {
  const uint32_t capability = driver().capability;
  if (!driver().capability_is_set || sm <= capability) return CUDA_SUCCESS;
  return Refuse(image, log, IsText(image) ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_NO_BINARY_FOR_GPU,
                fatbin::Refuse("its PTX is for sm_" + std::to_string(sm) +
                               " and later, and PTXD_COMPUTE_CAPABILITY is " +
                               std::to_string(capability / 10) + "." +
                               std::to_string(capability % 10) + ". Raise it, or unset it"));
}

CUresult ExtractPtx(const Image& image, JitLog& log, std::string* ptx) {
  PTXD_REQUIRE(image.data != nullptr);
  if (IsText(image)) {
    return Put(ptx, fatbin::TrimPtx({image.data, image.size ? *image.size : strlen(image.data)}));
  }
  const auto found = Find(image);
  if (!found.ok()) return Refuse(image, log, CUDA_ERROR_INVALID_IMAGE, found.error());
  if (found->parts.empty()) {
    return Refuse(image, log, CUDA_ERROR_NO_BINARY_FOR_GPU, fatbin::NoPtx());
  }
  for (const fatbin::Entry& part : found->parts) PTXD_TRY(CheckCapability(image, part.sm, log));
  auto text = ReadPtx(found->bytes, found->parts);
  if (!text.ok()) return Refuse(image, log, CUDA_ERROR_INVALID_IMAGE, text.error());
  *ptx = std::move(*text);
  return CUDA_SUCCESS;
}

CUresult ExtractMembers(const Image& library, JitLog& log, std::string* linked) {
  const std::string_view file(library.data, *library.size);
  if (!fatbin::IsBinary(file)) {
    return Refuse(library, log, CUDA_ERROR_INVALID_IMAGE,
                  fatbin::Refuse("this is not an archive of objects"));
  }
  if (fatbin::IsDeviceRuntime(library.name)) {
    fatbin::AppendPtx("<device runtime>", fatbin::DeviceRuntimePtx(), linked);
    return CUDA_SUCCESS;
  }
  const fatbin::Bytes bytes(file);
  std::vector<fatbin::Module> modules;
  const auto error = ForEachModule(bytes, driver().capability, [&](fatbin::Module module) {
    modules.push_back(std::move(module));
  });
  if (error) return Refuse(library, log, CUDA_ERROR_INVALID_IMAGE, *error);
  for (const fatbin::Module& module : modules) {
    for (const fatbin::Entry& part : module.parts) {
      const auto text = ReadPtx(bytes, {&part, 1});
      if (!text.ok()) return Refuse(library, log, CUDA_ERROR_INVALID_IMAGE, text.error());
      fatbin::AppendPtx(library.name + module.label, ".ptxd_member " + *text, linked);
    }
  }
  return CUDA_SUCCESS;
}

CUresult ReadImage(const char* path, std::string* contents, Image* image) {
  PTXD_REQUIRE(path != nullptr);
  FILE* file = std::fopen(path, "rbe");
  int error = file == nullptr ? errno : 0;
  if (file != nullptr) {
    char chunk[8192];
    while (error == 0 && !std::feof(file)) {
      contents->append(chunk, std::fread(chunk, 1, sizeof chunk, file));
      if (std::ferror(file)) error = errno;
      if (contents->size() > kMaxFileBytes) error = EFBIG;
    }
    std::fclose(file);
  }
  if (error != 0) {
    return Fail(CUDA_ERROR_FILE_NOT_FOUND, "cannot read '%s': %s", Printable(path).c_str(),
                std::strerror(error));
  }
  return Put(image, Image{contents->data(), contents->size(), path});
}

}  // namespace ptxd::shim
