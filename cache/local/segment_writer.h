// Adds entries to an open database, and makes room for them by evicting and collecting.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>

#include "cache/local/index.h"
#include "cache/local/segments.h"
#include "cache/local/space.h"

namespace ptxd::cache {

// Errors are those of Segments, and OUT_OF_RANGE for what does not fit. Not thread-safe.
class SegmentWriter {
 public:
  SegmentWriter(Segments& segments, Index& index, Space& space)
      : segments_(segments), index_(index), space_(space), open_segment_(index.NextSegment()) {}

  // Replaces any entry of that key, and keeps its pin.
  absl::Status Insert(const Key& key, std::string_view bytes, std::string_view label);
  absl::Status WriteRows(std::span<const Row> rows);
  // Writes the rows that uses and removals have changed.
  absl::Status SaveChanges();
  absl::Status SaveWithinLimit();
  // Ends the open segment, and flushes the log.
  absl::Status Seal();
  // Runs a round of collecting that evicts nothing. False if no segment is worth it.
  absl::StatusOr<bool> CollectGarbage();

 private:
  // Gives the entry in its new segment.
  absl::StatusOr<Entry> Append(Row row, std::string_view bytes, std::string_view label);
  absl::Status MakeRoom(uint64_t bytes);
  // Copies the live entries of sealed segments to a new one, and drops them.
  absl::Status Collect(std::span<const uint32_t> segments);
  absl::Status CopyLiveEntries(uint32_t segment);
  void NoteUnreadable(uint32_t segment);

  Segments& segments_;
  Index& index_;
  Space& space_;
  uint32_t open_segment_;
  uint64_t open_bytes_ = 0;
  absl::flat_hash_map<uint32_t, std::chrono::steady_clock::time_point> unreadable_since_;
};

}  // namespace ptxd::cache
