#include "client/cache/bundle.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <utility>

#include "client/cache/entry.h"
#include "client/common/diagnostics.h"
#include "client/common/posix.h"
#include "proto/crc32c.h"
#include "proto/wire.h"

namespace ptxd::client {
namespace {

constexpr std::string_view kMagic = "ptxdbndl";
// Of this layout and that of the entries together.
constexpr uint32_t kVersion = 1;
static_assert(kEntryVersion == 1);

constexpr size_t kHeaderBytes = kMagic.size() + 2 * sizeof(uint32_t);
constexpr size_t kRowBytes = kKeyBytes + 2 * sizeof(uint64_t);

std::string Numbers(auto... numbers) {
  wire::Writer out;
  (out.Put(numbers), ...);
  return std::move(out).Finish();
}

Error Refuse(std::string message) { return {ErrorKind::kRefused, std::move(message)}; }

std::string_view Row(std::string_view index, size_t row) {
  return index.substr(row * kRowBytes, kRowBytes);
}

std::pair<uint64_t, uint64_t> OffsetAndSize(std::string_view row) {
  wire::Reader in(row.substr(kKeyBytes));
  return {in.Get<uint64_t>(), in.Get<uint64_t>()};
}

}  // namespace

std::string EncodeBundle(std::map<std::string, std::string> entries) {
  std::string bytes =
      std::string(kMagic) + Numbers(kVersion, static_cast<uint32_t>(entries.size()));
  uint64_t offset = kHeaderBytes + entries.size() * kRowBytes + sizeof(uint32_t);
  for (const auto& [key, entry] : entries) {
    bytes += key + Numbers(offset, entry.size());
    offset += entry.size();
  }
  bytes += Numbers(Crc32c(bytes));
  bytes.reserve(offset);
  while (!entries.empty()) bytes += entries.extract(entries.begin()).mapped();
  return bytes;
}

Result<Bundle> Bundle::Parse(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes || !bytes.starts_with(kMagic)) {
    return Refuse("it is not a bundle from ptxctl export");
  }
  wire::Reader header(bytes.substr(kMagic.size()));
  if (const auto version = header.Get<uint32_t>(); version != kVersion) {
    return Refuse("it has format " + std::to_string(version) + ", and this release reads format " +
                  std::to_string(kVersion) + ". Export it again");
  }
  const size_t index_end = kHeaderBytes + header.Get<uint32_t>() * kRowBytes;
  if (index_end + sizeof(uint32_t) > bytes.size()) return Refuse("it is truncated");
  if (wire::Reader(bytes.substr(index_end)).Get<uint32_t>() != Crc32c(bytes.substr(0, index_end))) {
    return Refuse("its index is damaged");
  }
  Bundle bundle;
  bundle.bytes_ = bytes;
  bundle.index_ = bytes.substr(kHeaderBytes, index_end - kHeaderBytes);
  for (size_t row = 0; row < bundle.size(); ++row) {
    const auto [offset, size] = OffsetAndSize(Row(bundle.index_, row));
    if (offset > bytes.size() || size > bytes.size() - offset) return Refuse("it is truncated");
  }
  return bundle;
}

Result<Bundle> Bundle::Open(const std::string& path) {
  const auto failure = [&] {
    return SystemError(ErrorKind::kRefused, "cannot read the bundle", path, errno);
  };
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) < 0) return failure();
  const size_t size = S_ISREG(status.st_mode) ? status.st_size : 0;
  std::shared_ptr<void> mapping;
  if (size > 0) {
    void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (start == MAP_FAILED) return failure();
    mapping.reset(start, [size](void* bytes) { munmap(bytes, size); });
  }
  Result<Bundle> bundle = Parse({static_cast<const char*>(mapping.get()), size});
  if (!bundle.ok()) {
    return Refuse("cannot use the bundle " + Printable(path) + ": " + bundle.error().message);
  }
  bundle->mapping_ = std::move(mapping);
  return bundle;
}

size_t Bundle::size() const { return index_.size() / kRowBytes; }

std::optional<std::string_view> Bundle::Find(std::string_view key) const {
  const auto rows = std::views::iota(size_t{0}, size());
  const auto key_of = [&](size_t row) { return Row(index_, row).substr(0, kKeyBytes); };
  const auto found = std::ranges::lower_bound(rows, key, {}, key_of);
  if (found == rows.end() || key_of(*found) != key) return std::nullopt;
  const auto [offset, size] = OffsetAndSize(Row(index_, *found));
  return bytes_.substr(offset, size);
}

}  // namespace ptxd::client
