#include "client/fatbin/fatbin.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tuple>
#include <utility>

#include "client/common/diagnostics.h"
#include "client/common/transport.h"

namespace ptxd::fatbin {
namespace {

using client::kMaxSourceBytes;

constexpr std::string_view kFatbin = "the fatbin";

struct Header {
  char magic[4];
  uint16_t version;
  uint16_t header_size;
  uint64_t entries_size;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t padded_size;
  uint32_t compressed_size;
  uint32_t unused1[2];
  uint32_t sm;
  uint64_t unused2;
  uint64_t flags;
  uint64_t unused3;
  uint64_t decompressed_size;
};
static_assert(sizeof(Header) == 16 && sizeof(EntryHeader) == 64);

constexpr uint16_t kKindPtx = 1;
constexpr uint64_t kFlagLz4 = 0x2000;
constexpr uint64_t kFlagZstd = 0x8000;
constexpr uint64_t kFlagsSpecific = 0x100000 | 0x200000;

Error Damaged(const std::string& why) { return Refuse("the fatbin is damaged: " + why); }

Entry Describe(const EntryHeader& header, uint64_t offset) {
  Entry entry{.stored = {offset, header.padded_size},
              .size = header.padded_size,
              .sm = header.sm,
              .specific = (header.flags & kFlagsSpecific) != 0};
  if ((header.flags & (kFlagLz4 | kFlagZstd)) != 0) {
    entry.compression = (header.flags & kFlagZstd) != 0 ? Compression::kZstd : Compression::kLz4;
    entry.stored.size = header.compressed_size;
    entry.size = header.decompressed_size;
  }
  return entry;
}

// Less is better.
auto Rank(const Entry& entry, uint32_t capability) {
  const bool newer = entry.sm > capability;
  return std::tuple(newer, newer ? entry.sm - capability : capability - entry.sm, entry.specific);
}

Result<std::string> Decompress(const Bytes& bytes, const Entry& entry) {
  if (entry.stored.size > ZSTD_COMPRESSBOUND(entry.size) + LZ4_COMPRESSBOUND(entry.size)) {
    return Damaged("an entry's sizes disagree");
  }
  auto stored = bytes.Read(entry.stored);
  if (!stored.ok() || entry.compression == Compression::kNone) return stored;
  // The most that one byte can stand for, so that a damaged size takes no memory.
  const uint64_t ratio = entry.compression == Compression::kLz4 ? 255 : ZSTD_BLOCKSIZE_MAX / 4;
  if (entry.size > stored->size() * ratio) return Damaged("an entry's sizes disagree");
  std::string text(entry.size, '\0');
  const uint64_t size =
      entry.compression == Compression::kZstd
          ? ZSTD_decompress(text.data(), text.size(), stored->data(), stored->size())
          : LZ4_decompress_safe(stored->data(), text.data(), static_cast<int>(stored->size()),
                                static_cast<int>(text.size()));
  if (size != text.size()) return Damaged("its PTX does not decompress");
  return text;
}

}  // namespace

Result<uint32_t> ComputeCapability() {
  const char* text = std::getenv("PTXD_COMPUTE_CAPABILITY");
  if (text == nullptr || *text == '\0') return 86;
  char major[3];
  char minor[2];
  char rest = 0;
  if (std::sscanf(text, "%2[0-9].%1[0-9]%c", major, minor, &rest) != 2 || major[0] == '0') {
    return Error{
        client::ErrorKind::kInvalidArgument,
        "PTXD_COMPUTE_CAPABILITY is '" + client::Printable(text) + "', and must be like 8.6"};
  }
  return static_cast<uint32_t>(std::strtoul(major, nullptr, 10) * 10 + (minor[0] - '0'));
}

Result<Fatbin> ReadFatbin(const Bytes& bytes, Extent within, uint32_t capability) {
  const auto header = bytes.Get<Header>(within, 0, kFatbin);
  if (!header.ok()) return header.error();
  if (std::string_view(header->magic, 4) != kMagic) return Damaged("its magic number is wrong");
  if (header->version != 1) {
    return Refuse("the fatbin has version " + std::to_string(header->version) +
                  ", and only version 1 can be read");
  }
  if (header->header_size < sizeof(Header)) return Damaged("its header is too short");
  if (!within.Holds(header->header_size, header->entries_size)) return Truncated(kFatbin);

  Fatbin fatbin{.size = header->header_size + header->entries_size};
  within.size = fatbin.size;
  for (uint64_t at = header->header_size; at < within.size;) {
    const auto found = bytes.Get<EntryHeader>(within, at, kFatbin);
    if (!found.ok()) return found.error();
    if (found->header_size < sizeof(EntryHeader)) return Damaged("an entry's header is too short");
    at += found->header_size;
    if (!within.Holds(at, found->padded_size)) return Truncated(kFatbin);
    const Entry entry = Describe(*found, within.offset + at);
    if (entry.stored.size > found->padded_size) return Damaged("an entry's sizes disagree");
    at += found->padded_size;
    if (found->kind != kKindPtx) {
      if (!fatbin.other) fatbin.other = entry;
    } else if (!fatbin.ptx || Rank(entry, capability) < Rank(*fatbin.ptx, capability)) {
      fatbin.ptx = entry;
    }
  }
  return fatbin;
}

Bytes FatbinAt(const void* start) {
  Header header;
  std::memcpy(&header, start, sizeof header);
  // No mapping is this large, so only a damaged header is cut short.
  constexpr uint64_t kMaxBytes = uint64_t{1} << 40;
  const uint64_t entries = header.entries_size < kMaxBytes ? header.entries_size : 0;
  return Bytes({static_cast<const char*>(start), header.header_size + entries});
}

Error NoPtx() {
  return Refuse(
      "it holds only NVIDIA machine code (cubins) and no PTX. Rebuild with PTX, or ask whoever "
      "makes it to: give nvcc -gencode arch=compute_80,code=compute_80, or CMake "
      "-DCMAKE_CUDA_ARCHITECTURES=80-virtual");
}

bool IsEmpty(const Bytes& bytes, const Fatbin& fatbin) {
  constexpr uint64_t kMaxEmptyCubinBytes = 16 << 10;
  if (fatbin.ptx) return false;
  if (!fatbin.other) return true;
  if (fatbin.other->size > kMaxEmptyCubinBytes) return false;
  const auto cubin = Decompress(bytes, *fatbin.other);
  // Each function has a section of its own.
  return cubin.ok() && cubin->starts_with("\177ELF") && cubin->find(".text.") == cubin->npos;
}

std::string_view TrimPtx(std::string_view text) {
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

void AppendPtx(std::string_view name, std::string_view text, std::string* linked) {
  constexpr std::string_view kMarker = ".ptxd_link \"";
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (!text.starts_with(kMarker)) {
    std::string quoted = client::Printable(name);
    std::ranges::replace_if(quoted, [](char c) { return c == '"' || c == '\\'; }, '?');
    linked->append(kMarker).append(quoted).append("\"\n");
  }
  linked->append(TrimPtx(text));
  if (!linked->ends_with('\n')) *linked += '\n';
}

Result<std::string> ReadPtx(const Bytes& bytes, std::span<const Entry> parts) {
  uint64_t room = kMaxSourceBytes;
  for (const Entry& part : parts) {
    if (part.size > room) return Refuse(std::string(client::kSourceTooLarge));
    room -= part.size;
  }
  std::string linked;
  for (size_t i = 0; i < parts.size(); ++i) {
    auto text = Decompress(bytes, parts[i]);
    if (!text.ok()) return text;
    text->resize(TrimPtx(*text).size());
    if (parts.size() == 1) return text;
    AppendPtx("<object " + std::to_string(i + 1) + ">", *text, &linked);
  }
  return linked;
}

}  // namespace ptxd::fatbin
