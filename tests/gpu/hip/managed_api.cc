// There is one kind of memory, so advice and prefetches are only checked and noted.
#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {
namespace {

constexpr int kHost = -1, kNowhere = -2;

enum Attribute { kReadMostly = 1, kPreferredLocation, kAccessedBy, kLastPrefetchLocation };

struct Note {
  std::weak_ptr<Allocation> memory;
  int attribute;
  // Which device, for kAccessedBy.
  int subject;
  u64 first_page, end_page;
  int value;
};

std::mutex mutex;
// The later ones win.
auto& notes = *new std::vector<Note>;

// With no value yet.
Note About(const void* address, size_t size, int attribute, int subject) {
  return {Allocations().Find(PointerTo(RegionAt(address).value_or(Region{}).base)), attribute,
          subject, AddressOf(address) / kPageBytes,
          RoundUp(AddressOf(address) + size, kPageBytes) / kPageBytes};
}

Error Keep(const void* address, size_t size, int attribute, int ordinal, int value) {
  if (size == 0 || !IsAllocated(address, size)) return Error::kInvalidValue;
  if (ordinal != kHost && !Runtime::Get().FindDevice(ordinal)) return Error::kInvalidDevice;
  Note note = About(address, size, attribute, attribute == kAccessedBy ? ordinal : 0);
  note.value = value;
  const std::lock_guard lock(mutex);
  std::erase_if(notes, [&](const Note& old) {
    return old.memory.expired() ||
           (old.attribute == attribute && old.subject == note.subject &&
            old.first_page >= note.first_page && old.end_page <= note.end_page);
  });
  notes.push_back(note);
  return Error::kSuccess;
}

// What all the pages have, or else `none`.
int Common(const Note& asked, int none) {
  std::vector<int> pages(asked.end_page - asked.first_page, none);
  const std::lock_guard lock(mutex);
  for (const Note& note : notes) {
    if (note.memory.expired() || note.attribute != asked.attribute ||
        note.subject != asked.subject) {
      continue;
    }
    const u64 end = std::min(note.end_page, asked.end_page);
    for (u64 page = std::max(note.first_page, asked.first_page); page < end; ++page) {
      pages[page - asked.first_page] = note.value;
    }
  }
  return std::ranges::count(pages, pages[0]) == std::ssize(pages) ? pages[0] : none;
}

}  // namespace

// An odd advice sets an attribute, and the next one unsets it.
Error hipMemAdvise(const void* address, size_t size, int advice, int ordinal) {
  CheckAlive();
  const int attribute = (advice + 1) / 2;
  const bool sets = advice % 2 != 0;
  if (attribute < kReadMostly || attribute > kAccessedBy) return Error::kInvalidValue;
  return Keep(address, size, attribute, ordinal,
              attribute != kPreferredLocation ? sets
              : sets                          ? ordinal
                                              : kNowhere);
}

Error hipMemPrefetchAsync(const void* address, size_t size, int ordinal, Stream* stream) {
  CheckAlive();
  return OnStream(stream, [&](Stream&) {
    return Keep(address, size, kLastPrefetchLocation, ordinal, ordinal);
  });
}

Error hipMemRangeGetAttribute(void* values, size_t values_size, int attribute, const void* address,
                              size_t size) {
  CheckAlive();
  const std::span out(static_cast<int*>(values), values_size / sizeof(int));
  if (values == nullptr || out.empty() || size == 0 || !IsAllocated(address, size) ||
      attribute < kReadMostly || attribute > kLastPrefetchLocation) {
    return Error::kInvalidValue;
  }
  if (attribute != kAccessedBy) {
    const int none = attribute == kReadMostly ? 0 : kNowhere;
    return Give(out.data(), Common(About(address, size, attribute, 0), none));
  }
  std::ranges::fill(out, kNowhere);
  size_t count = 0;
  for (int ordinal = kHost; ordinal < std::ssize(Runtime::Get().devices); ++ordinal) {
    if (count < out.size() && Common(About(address, size, attribute, ordinal), 0)) {
      out[count++] = ordinal;
    }
  }
  return Error::kSuccess;
}

}  // namespace ptxd::test_gpu
